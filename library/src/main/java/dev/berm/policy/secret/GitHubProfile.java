package dev.berm.policy.secret;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.PolicyWriter;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.git.format.RemoteUrl;
import dev.berm.git.provenance.OwnRemote;
import dev.berm.policy.plan.SshConfig;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Derives the github profile's host and token from the user's remotes and gh. */
public record GitHubProfile(HostEnvironment host, MergedSettings settings, FileRules rules) {
  private static final String SOURCE = "profile github, from your remotes";
  private static final String GITHUB = GitHubGrant.PUBLIC_SERVER;

  /** The settings with the profile's additions, in place of any earlier ones. */
  public MergedSettings settingsFor(List<OwnRemote> remotes) {
    Map<String, List<RemoteUrl>> byServer = new LinkedHashMap<>();
    remotes.stream()
        .sorted(Comparator.comparing(remote -> !remote.name().equals("origin")))
        .flatMap(remote -> Stream.concat(Stream.of(remote.fetch()), remote.push().stream()))
        .distinct()
        .filter(url -> url.repository().matches("[\\w.-]+/[\\w.-]+"))
        .forEach(url ->
            serverOf(url)
                .ifPresent(
                    server -> byServer.computeIfAbsent(server, _ -> new ArrayList<>()).add(url)));
    List<Setting> all = new ArrayList<>();
    // gh has one variable for all Enterprise servers, so only the first server gets a token.
    byServer.entrySet().stream()
        .findFirst()
        .ifPresent(first -> all.addAll(additions(first.getKey(), first.getValue())));
    settings.all().stream().filter(old -> !old.rule().source().equals(SOURCE)).forEach(all::add);
    return settings.with(all);
  }

  /** As gh does, this resolves an alias of ~/.ssh/config. */
  private Optional<String> serverOf(RemoteUrl url) {
    return known(url.host())
        .or(() ->
            url.isSsh()
                ? known(new SshConfig(host, rules).route(url.host()).host())
                : Optional.empty());
  }

  /** A server that gh does not know may be any forge, and must not get an Enterprise token. */
  private Optional<String> known(String name) {
    String server = name.toLowerCase(Locale.ROOT);
    if (List.of(GITHUB, "www." + GITHUB, "ssh." + GITHUB).contains(server)) {
      return Optional.of(GITHUB);
    }
    FilePath logins =
        host.variable("GH_CONFIG_DIR").isPresent()
            ? host.folderFrom("GH_CONFIG_DIR", ".config/gh").child("hosts.yml")
            : host.folderFrom("XDG_CONFIG_HOME", ".config").resolve("gh/hosts.yml");
    String text =
        ResolvedPath.of(logins).touches(rules::isInWritableGrant) ? "" : OsText.ofFile(logins);
    boolean loggedIn =
        text.replace("\ufeff", "").lines().anyMatch(line -> line.startsWith(server + ":"));
    return Optional.of(server)
        .filter(_ -> loggedIn || host.variable("GH_HOST").orElse("").equalsIgnoreCase(server))
        .filter(_ -> server.matches("[a-z0-9.-]+"));
  }

  private List<Setting> additions(String server, List<RemoteUrl> urls) {
    List<String> repositories = urls.stream().map(RemoteUrl::repository).distinct().toList();
    List<String> aliases =
        urls.stream().map(RemoteUrl::host).filter(name -> !name.equals(server)).distinct().toList();
    GitHubGrant grant = new GitHubGrant(server, repositories, aliases);
    boolean enterprise = grant.isSelfHosted();
    String api = (enterprise ? server : "api." + server) + ":443";
    List<String> variables =
        enterprise
            ? List.of("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
            : List.of("GH_TOKEN", "GITHUB_TOKEN");
    Optional<String> given =
        variables.stream()
            .filter(name -> !Secret.variableValue(host, settings, name).orElse("").isBlank())
            .findFirst();
    String variable = given.orElse(variables.getFirst());
    Map<String, List<String>> fields = new HashMap<>(grant.fields());
    fields.put("env", List.of(variable));
    fields.put("hosts", List.of(api));
    fields.put(Setting.FOUND, List.of(given.isPresent() ? "Berm's environment" : "gh auth token"));
    if (given.isEmpty()) {
      fields.put("command", List.of("gh", "auth", "token", "--hostname", server));
    }
    String text = "the token for " + String.join(" and ", repositories);
    return List.of(
        // A company's own server may have a private address.
        new Setting(
            PolicyKey.ALLOW,
            api,
            written(PolicyKey.ALLOW, api).rule(),
            enterprise ? Map.of(Setting.MIRROR, List.of()) : Map.of()),
        written(PolicyKey.SET, "GH_HOST=" + server),
        PolicyWriter.entry(
            PolicyKey.SECRETS, new RuleSource(text, SettingSource.PROFILE, SOURCE), fields));
  }

  private static Setting written(PolicyKey key, String value) {
    return Setting.written(key, value, SettingSource.PROFILE, SOURCE);
  }
}
