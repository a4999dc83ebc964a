package dev.berm.policy.toolchain;

import dev.berm.config.PolicyKey;
import dev.berm.config.PolicyWriter;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.policy.secret.Secret;
import dev.berm.state.HostEnvironment;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** Turns one tool's settings into rules. A source is the file or variable that messages name. */
record ToolchainSettingsBuilder(
    HostEnvironment host, String profile, boolean sharesCaches, ToolchainSettings settings) {
  /** What a package manager sends in order to read, beside GET and HEAD. */
  private static final List<String> READING_POSTS =
      List.of("/**/-/npm/v1/security/**", "/**/git-upload-pack");

  void warn(String text) {
    settings.warnings.add("profile " + profile + ": " + text);
  }

  /** Allows the registry that the tool uses when it is told of no other. */
  void allowDefault(String url) {
    RegistryUrl.of(url, "its default")
        .ifPresent(at -> add(PolicyKey.ALLOW, at.pattern(), "its default", Map.of()));
  }

  /** Also allows the other hosts of its domain, which serve the files themselves. */
  void allowDefaultAndSiblings(String url) {
    allowDefault(url);
    List<String> labels =
        OsText.split(RegistryUrl.of(url, "its default").map(RegistryUrl::pattern).orElse(""), '.');
    if (labels.size() == 3) {
      add(PolicyKey.ALLOW, "*." + labels.get(1) + "." + labels.get(2), "its default", Map.of());
    }
  }

  /** Allows a registry that the user has named, and returns its URL as the sandbox may see it. */
  String allow(String url, String source) {
    Optional<RegistryUrl> found = RegistryUrl.of(url, source);
    if (found.isEmpty()) {
      return RegistryUrl.withoutLogin(url); // a folder, or a word such as "direct"
    }
    RegistryUrl at = found.get();
    add(PolicyKey.ALLOW, at.pattern(), source, Map.of(Setting.MIRROR, List.of()));
    return at.login()
        .map(credentials -> at.with(withPlaceholders(url, credentials, source)))
        .orElse(url);
  }

  /** A token may stand in place of the user's name. */
  RegistryCredentials withPlaceholders(String url, RegistryCredentials credentials, String source) {
    boolean token = credentials.password().isEmpty() || credentials.user().length() >= 20;
    return new RegistryCredentials(
        token && !credentials.user().isEmpty() && !credentials.user().contains("@")
            ? token(url, credentials.user(), source)
            : credentials.user(),
        credentials.password().isEmpty() ? "" : token(url, credentials.password(), source));
  }

  String token(String url, String value, String source) {
    return token(url, "Authorization", value, source);
  }

  /**
   * Makes a value a secret for one registry, and limits that host to read-only requests. Returns
   * the placeholder.
   */
  String token(String url, String header, String value, String source) {
    Optional<RegistryUrl> found = RegistryUrl.of(url, source);
    if (found.isEmpty()) {
      return "";
    }
    if (value.length() < Secret.SHORTEST_KEY) {
      warn(
          "a password in %s is too short to be kept out of replies, so it is not used; make it %s characters or more"
              .formatted(source, Secret.SHORTEST_KEY));
      return "";
    }
    String endpoint = found.get().endpoint().toString();
    String variable =
        "BERM_TOKEN_" + profile.toUpperCase(Locale.ROOT) + "_" + (settings.tokens.size() + 1);
    settings.tokens.put(variable, value);
    Map<String, List<String>> fields =
        Map.of(
            "env", List.of(variable),
            "hosts", List.of(endpoint),
            "header", List.of(header),
            "plain_http", List.of(Boolean.toString(!found.get().encrypted())));
    entry(PolicyKey.SECRETS, "env = " + TerminalEscaper.toml(variable), source, fields);
    String rule = "host = " + TerminalEscaper.toml(endpoint);
    if (settings.settings.stream()
        .noneMatch(
            setting -> setting.key() == PolicyKey.HTTP && setting.value().equals(endpoint))) {
      List<String> hosts = List.of(endpoint);
      entry(PolicyKey.HTTP, rule, source, Map.of("host", hosts, "methods", List.of("GET", "HEAD")));
      Map<String, List<String>> posts =
          Map.of("host", hosts, "methods", List.of("POST"), "paths", READING_POSTS);
      entry(PolicyKey.HTTP, rule, source, posts);
    }
    return Secret.placeholderOf(variable);
  }

  /** Shares a cache folder through an overlay, and returns whether that is possible. */
  boolean cache(FilePath folder) {
    boolean usable = sharesCaches && Stat.is(ResolvedPath.real(folder), Stat.Kind.FOLDER);
    if (usable) {
      add(PolicyKey.CACHE, host.abbreviate(folder), "its cache", Map.of());
    }
    return usable;
  }

  void cache(FilePath folder, String variable) {
    if (cache(folder)) {
      set(variable, folder.toString());
    }
  }

  /**
   * For a tool that keeps settings and caches in one folder, which a variable may have moved. Only
   * under the private home can that folder be written at the same path. Returns its path in the
   * home.
   */
  String toolHome(String variable, String usual, String... caches) {
    FilePath folder = ResolvedPath.real(host.folderFrom(variable, usual));
    boolean moved = host.variable(variable).isPresent();
    if (moved && (!sharesCaches || !folder.within(host.home()) || folder.equals(host.home()))) {
      return usual;
    }
    String relative = moved ? folder.relativeTo(host.home()) : usual;
    for (String cache : caches) {
      cache(host.home().resolve(relative).resolve(cache));
    }
    if (moved) {
      set(variable, folder.toString());
    }
    return relative;
  }

  void set(String variable, String value) {
    add(PolicyKey.SET, variable + "=" + value, "its settings", Map.of());
  }

  /** Adds lines to a file of the private home in which # starts a comment. */
  void file(String path, List<String> lines) {
    String before = settings.files.getOrDefault(path, "");
    String head = before.isEmpty() ? "# " + ToolchainSettings.MARK + "\n" : before;
    file(path, lines.isEmpty() ? before : head + String.join("\n", lines) + "\n");
  }

  void prune(String folder) {
    settings.prunedFolders.add(folder);
  }

  void file(String path, String text) {
    settings.files.put(path, text);
  }

  private void add(PolicyKey key, String value, String source, Map<String, List<Setting>> fields) {
    if (settings.settings.stream()
        .noneMatch(other ->
            other.key() == key
                && other.value().equals(value)
                && other.fields().keySet().containsAll(fields.keySet()))) {
      Map<String, List<Setting>> marked = new HashMap<>(fields);
      marked.put(Setting.FOUND, List.of());
      RuleSource rule = Setting.written(key, value, SettingSource.PROFILE, where(source)).rule();
      settings.settings.add(new Setting(key, value, rule, marked));
    }
  }

  private void entry(PolicyKey key, String name, String source, Map<String, List<String>> fields) {
    Map<String, List<String>> marked = new HashMap<>(fields);
    marked.put(Setting.FOUND, List.of(source));
    RuleSource rule =
        new RuleSource("[[" + key.path() + "]] " + name, SettingSource.PROFILE, where(source));
    settings.settings.add(PolicyWriter.entry(key, rule, marked));
  }

  private String where(String source) {
    return "profile " + profile + ", from " + source;
  }
}
