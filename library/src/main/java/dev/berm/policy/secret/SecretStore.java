package dev.berm.policy.secret;

import dev.berm.config.MergedSettings;
import dev.berm.core.os.FilePath;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.FileRules;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

/** The real values of a run's secrets. The sandbox and the log get placeholders for them. */
public final class SecretStore {
  private static final int ENDING = 20;

  private final List<Credential> all = new ArrayList<>();
  private final List<OAuthLogin> logins = new ArrayList<>();

  /** What a sandbox wrote stays untrusted when its grant is taken back. */
  private final List<FileRules> everyRules = new CopyOnWriteArrayList<>();

  private SecretStore(FileRules rules) {
    everyRules.add(rules);
  }

  /**
   * Reads every value, or stops the run.
   *
   * @param found the values that toolchains have found, by variable
   * @param stored the sources of what agents keep in their files, by name
   */
  public static SecretStore open(
      HostEnvironment host,
      MergedSettings settings,
      FileRules rules,
      List<Secret> wanted,
      Map<String, String> found,
      Map<String, SecretSource> stored,
      List<OAuthLogin.Store> stores) {
    SecretStore secrets = new SecretStore(rules);
    Map<String, Credential> tokens = new HashMap<>();
    for (OAuthLogin.Store store : stores) {
      OAuthLogin login = new OAuthLogin(store);
      secrets.logins.add(login);
      login.credentials().forEach(token -> tokens.put(token.secret().variable(), token));
    }
    for (Secret secret : wanted) {
      String name = secret.variable();
      Credential credential = tokens.get(name);
      if (credential == null) {
        SecretSource source = stored.get(name);
        if (source == null || secret.file().isPresent() || !secret.command().isEmpty()) {
          source =
              new SecretSources(host, settings, secrets::wasEverWritable, secret)
                  .open(found.get(name));
        }
        credential = new Credential(secret, source, false);
      }
      secrets.all.add(credential);
    }
    return secrets;
  }

  /** Call this before a running sandbox can write more, since a secret's command runs again. */
  public void useRules(FileRules present) {
    everyRules.add(present);
  }

  private boolean wasEverWritable(FilePath path) {
    return everyRules.stream().anyMatch(rules -> rules.mayWrite(path).allowed());
  }

  public List<Credential> credentialsFor(Endpoint to) {
    return all.stream().filter(credential -> credential.secret().isFor(to)).toList();
  }

  /** The logins whose tokens this host gives out. */
  public List<OAuthLogin> loginsAt(Endpoint to) {
    return logins.stream().filter(login -> login.isServedBy(to)).toList();
  }

  /**
   * Whether the user has an account at this host, so that no other may be used there. An account at
   * one of an agent's hosts counts for all of them.
   */
  public boolean hasAccountAt(Endpoint to) {
    return credentialsFor(to).stream().anyMatch(credential -> credential.value().isPresent())
        || logins.stream().anyMatch(login -> login.covers(to) && hasAccountFor(login));
  }

  public boolean hasAccountFor(OAuthLogin login) {
    return all.stream()
        .anyMatch(credential ->
            login.sharesHostWith(credential.secret()) && credential.value().isPresent());
  }

  /** The variables that hold placeholders, each with the prefix of its value. */
  public Map<String, String> variables() {
    Map<String, String> variables = new HashMap<>();
    for (Credential credential : all) {
      String name = credential.secret().variable();
      if (!name.contains(" ")) {
        credential.value().ifPresent(value -> variables.put(name, credential.placeholderOf(value)));
      }
      if (credential.secret().isAws()) {
        variables.put(AwsKeys.SECRET_VARIABLE, Secret.placeholderOf(AwsKeys.SECRET_VARIABLE));
      }
    }
    return variables;
  }

  /** Each value of these credentials, with its placeholder. */
  public static Map<String, String> replacementsOf(List<Credential> credentials) {
    Map<String, String> swaps = new HashMap<>();
    credentials.reversed().forEach(credential -> swaps.putAll(credential.replacements()));
    return swaps;
  }

  /** For any text that is about to go into the sandbox or the log. */
  public String replaceWithPlaceholders(String text) {
    if (all.isEmpty()) {
      return text;
    }
    List<Map.Entry<String, String>> swaps = new ArrayList<>(replacementsOf(all).entrySet());
    swaps.sort((one, other) ->
        other.getKey().length() - one.getKey().length()); // one may be part of another
    for (Map.Entry<String, String> swap : swaps) {
      text = text.replace(swap.getKey(), swap.getValue());
      // Claude Code remembers an approved key by its ending.
      if (swap.getKey().length() > ENDING) {
        text = text.replace(ending(swap.getKey()), ending(swap.getValue()));
      }
    }
    return text;
  }

  private static String ending(String key) {
    return '"' + key.substring(key.length() - ENDING) + '"';
  }
}
