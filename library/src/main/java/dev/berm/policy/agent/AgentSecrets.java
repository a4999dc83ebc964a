package dev.berm.policy.agent;

import dev.berm.BermException;
import dev.berm.config.MergedSettings;
import dev.berm.config.ParseCache;
import dev.berm.config.Providers;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.secret.LoginTokens;
import dev.berm.policy.secret.OAuthLogin;
import dev.berm.policy.secret.Secret;
import dev.berm.policy.secret.SecretSource;
import dev.berm.policy.secret.StoredKeys;
import dev.berm.policy.setup.SetupScan;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** The logins and keys in the files of a run's agents, as secrets. */
public final class AgentSecrets {

  private final HostEnvironment host;
  private final MergedSettings settings;
  private final KeyDestinations destinations;
  private final List<Secret> secrets = new ArrayList<>();
  private final Map<String, SecretSource> sources = new HashMap<>();
  private final List<OAuthLogin.Store> logins = new ArrayList<>();
  private final List<AgentSettingsFile> inHome = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();

  public AgentSecrets(
      HostEnvironment host, Project project, EffectivePolicy policy, List<AgentFolder> folders) {
    this.host = host;
    this.settings = policy.settings();
    this.destinations = new KeyDestinations(host, project, settings);
    for (AgentFolder folder : folders) {
      for (LoginFormat format : LoginFormat.of(folder.agent())) {
        LoginStore store = new LoginStore(format, folder, destinations);
        logins.add(store);
        secrets.addAll(store.secrets().values());
        if (folder.keychain().isPresent() && store.read().isEmpty()) {
          addConsoleKey(folder.keychain().get());
        }
      }
      folder.files().forEach(file -> addKeys(file, folder.agent().profile()));
      if (folder.agent().name().equals("gemini")) {
        addTypedKey(folder.outside().child(GeminiKeychain.FILE_NAME));
      }
    }
    for (FilePath file : policy.files().setup().withKeys()) {
      AgentSettingsFile part =
          new AgentSettingsFile(
              file, file.name(), file.toString(), text -> SetupScan.keysIn(file, text));
      addKeys(part, folders.isEmpty() ? "" : folders.getFirst().agent().profile());
    }
    if (!folders.isEmpty()) {
      for (FilePath file : policy.files().hidden().secretFiles().withPlaceholders()) {
        boolean inAgentFolder = file.name().matches("settings.*|config.toml|mcp.json");
        FilePath scope = inAgentFolder ? file.parent().parent() : file.parent();
        if (file.within(project.root()) && host.folder().within(scope)) {
          String profile = folders.getFirst().agent().profile();
          addKeys(
              new AgentSettingsFile(file, file.name(), file.toString(), ParseCache.of(host)),
              profile);
        }
      }
    }
    if (policy.profiles().contains("aider") && !project.isHosted()) {
      for (String name : Providers.AIDERS_FILES) {
        inHome.add(
            new AgentSettingsFile(host.home().resolve(name), name, "~/" + name, ParseCache.NONE));
        addKeys(inHome.getLast(), "aider");
      }
    }
  }

  private void addKeys(AgentSettingsFile file, String profile) {
    List<StoredKeys.Found> keys;
    try {
      keys = file.read().map(text -> file.keysIn(text).keys()).orElse(List.of());
    } catch (IOException e) {
      throw new BermException("read " + file.path(), e, "make it a readable file, or remove it");
    }
    for (StoredKeys.Found key : keys) {
      if (key.path.isEmpty() || !LoginTokens.isToken(key.value)) {
        continue; // it is in a comment, or no header could carry it
      }
      Secret secret =
          destinations.secretFor(key, key.address.or(() -> providersAddress(key)), profile);
      String variable = KeyDestinations.variableOf(key);
      secrets.add(secret);
      sources.put(key.name, file.sourceOf(key));
      if (Secret.variableValue(host, settings, variable).isEmpty()) {
        sources.putIfAbsent(variable, file.sourceOf(key));
      }
      if (secret.hosts().isEmpty()) {
        warnings.add(
            key.name
                + " is a placeholder inside, and Berm knows no host for it; to use it, add [[secrets]] with env = \""
                + variable
                + "\" and its hosts");
      }
    }
  }

  /** opencode has a provider's key in one file, and its address in another. */
  private Optional<String> providersAddress(StoredKeys.Found key) {
    for (String provider : KeyDestinations.providerOf(key.path).stream().toList()) {
      for (Map<?, ?> providers : Providers.opencodesProviders(host)) {
        if (Json.map(providers, provider, "options").get("baseURL") instanceof String address) {
          return Optional.of(address);
        }
      }
    }
    return Optional.empty();
  }

  /** Inside, Gemini CLI gets the placeholder in a variable. */
  private void addTypedKey(FilePath file) {
    String variable = "GEMINI_API_KEY";
    String content = OsText.ofFile(file);
    if (content.isEmpty()
        || Secret.variableValue(host, settings, variable).isPresent()
        || sources.containsKey(variable)) {
      return;
    }
    try {
      Optional<String> key =
          GeminiKeychain.apiKey(
              content, HostEnvironment.machineName(), System.getProperty("user.name"));
      if (key.isPresent()) {
        sources.put(variable, () -> key);
        secrets.addAll(destinations.entriesFor(variable));
      }
    } catch (IOException e) {
      String where = host.abbreviate(file);
      warnings.add("cannot read the key in " + where + ": " + e.getMessage() + "; set " + variable);
    }
  }

  /** Inside, Claude Code gets the placeholder in a variable. */
  private void addConsoleKey(ClaudeKeychain keychain) {
    String variable = "ANTHROPIC_API_KEY";
    for (String name : List.of(variable, "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")) {
      if (Secret.variableValue(host, settings, name).isPresent()) {
        return;
      }
    }
    try {
      Optional<String> key = keychain.apiKey().filter(LoginTokens::isToken);
      if (key.isPresent()) {
        sources.put(variable, () -> key);
        secrets.addAll(destinations.entriesFor(variable));
      } else {
        warnings.add(
            "Claude Code has no login, and on macOS its /login cannot listen for the browser inside; if you need one, run: berm run claude auth login");
      }
    } catch (IOException e) {
      warnings.add(
          "cannot read Claude Code's login: " + e.getMessage() + "; run: security unlock-keychain");
    }
  }

  public List<Secret> secrets() {
    return List.copyOf(secrets);
  }

  /** By the names of the secrets. A variable that is not set may have its value in a file too. */
  public Map<String, SecretSource> sources() {
    return Map.copyOf(sources);
  }

  public List<OAuthLogin.Store> logins() {
    return List.copyOf(logins);
  }

  public List<String> warnings() {
    return List.copyOf(warnings);
  }

  /** Puts the copies that belong in no agent's folder into the private home. */
  public void writeConfigFiles(FilePath home, UnaryOperator<String> redact) {
    for (AgentSettingsFile file : inHome) {
      try {
        Optional<String> copy = file.copy().map(redact);
        if (copy.isPresent()) {
          NoFollowFiles.replace(home.resolve(file.name()), OsText.encode(copy.get()));
        }
      } catch (IOException e) {
        String action = "copy " + file.shown() + " into the private home";
        throw new BermException(action, e, "remove what is in its way there");
      }
    }
  }
}
