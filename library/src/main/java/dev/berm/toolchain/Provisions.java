package dev.berm.toolchain;

import dev.berm.host.Host;
import dev.berm.host.Trail;
import dev.berm.policy.Secret;
import dev.berm.settings.Key;
import dev.berm.settings.Layer;
import dev.berm.settings.PolicyWriter;
import dev.berm.settings.Rule;
import dev.berm.settings.Setting;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import dev.berm.text.Printable;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/**
 * Turns what one tool's settings say into rules. A source is a file or a variable, in the user's
 * words.
 */
final class Provisions {
  /** What a package manager sends in order to read, beside GET and HEAD. */
  private static final List<String> READING_POSTS =
      List.of("/**/-/npm/v1/security/**", "/**/git-upload-pack");

  private final Host host;
  private final String profile;
  private final boolean sharesCaches;
  private final Supplies supplies;

  Provisions(Host host, String profile, boolean sharesCaches, Supplies supplies) {
    this.host = host;
    this.profile = profile;
    this.sharesCaches = sharesCaches;
    this.supplies = supplies;
  }

  void warn(String text) {
    supplies.warnings.add("profile " + profile + ": " + text);
  }

  /** Allows the registry that the tool uses when it is told of no other. */
  void allowDefault(String url) {
    Address.of(url, "its default")
        .ifPresent(at -> add(Key.ALLOW, at.pattern(), "its default", Map.of()));
  }

  /**
   * Also allows the other hosts of its domain, to which it sends clients for the files themselves.
   */
  void allowDefaultAndSiblings(String url) {
    allowDefault(url);
    List<String> labels =
        OsText.split(Address.of(url, "its default").map(Address::pattern).orElse(""), '.');
    if (labels.size() == 3) {
      add(Key.ALLOW, "*." + labels.get(1) + "." + labels.get(2), "its default", Map.of());
    }
  }

  /** Allows a registry that the user has named, and returns its URL as the sandbox may see it. */
  String allow(String url, String source) {
    Optional<Address> found = Address.of(url, source);
    if (found.isEmpty()) {
      return Address.withoutLogin(url); // a folder, or a word such as "direct"
    }
    Address at = found.get();
    add(Key.ALLOW, at.pattern(), source, Map.of(Setting.MIRROR, List.of()));
    return at.login().map(login -> at.with(conceal(url, login, source))).orElse(url);
  }

  /** A token may stand in place of the user's name. */
  Login conceal(String url, Login login, String source) {
    boolean token = login.password().isEmpty() || login.user().length() >= 20;
    return new Login(
        token && !login.user().isEmpty() && !login.user().contains("@")
            ? token(url, login.user(), source)
            : login.user(),
        login.password().isEmpty() ? "" : token(url, login.password(), source));
  }

  String token(String url, String value, String source) {
    return token(url, "Authorization", value, source);
  }

  /**
   * Makes a value a secret for one registry, which then takes only reads. Returns its placeholder.
   */
  String token(String url, String header, String value, String source) {
    Optional<Address> found = Address.of(url, source);
    if (found.isEmpty()) {
      return "";
    }
    if (value.length() < Secret.SHORTEST_KEY) {
      warn(
          "a password in "
              + source
              + " is too short to be kept out of replies, so it is not used; make it "
              + Secret.SHORTEST_KEY
              + " characters or more");
      return "";
    }
    String endpoint = found.get().endpoint().toString();
    String variable =
        "BERM_TOKEN_" + profile.toUpperCase(Locale.ROOT) + "_" + (supplies.tokens.size() + 1);
    supplies.tokens.put(variable, value);
    entry(
        Key.SECRETS,
        "env = " + Printable.toml(variable),
        source,
        Map.of(
            "env",
            List.of(variable),
            "hosts",
            List.of(endpoint),
            "header",
            List.of(header),
            "plain_http",
            List.of(Boolean.toString(!found.get().encrypted()))));
    String rule = "host = " + Printable.toml(endpoint);
    if (supplies.settings.stream()
        .noneMatch(setting -> setting.key() == Key.HTTP && setting.value().equals(endpoint))) {
      entry(
          Key.HTTP,
          rule,
          source,
          Map.of("host", List.of(endpoint), "methods", List.of("GET", "HEAD")));
      entry(
          Key.HTTP,
          rule,
          source,
          Map.of("host", List.of(endpoint), "methods", List.of("POST"), "paths", READING_POSTS));
    }
    return Secret.placeholderOf(variable);
  }

  /** Puts a folder of the host under a layer, and returns whether the tool can be pointed at it. */
  boolean cache(FilePath folder) {
    boolean usable = sharesCaches && Stat.is(Trail.real(folder), Stat.Kind.FOLDER);
    if (usable) {
      add(Key.CACHE, host.abbreviate(folder), "its cache", Map.of());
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
  String toolsHome(String variable, String usual, String... caches) {
    FilePath folder = Trail.real(host.folderFrom(variable, usual));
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

  boolean sharesCaches() {
    return sharesCaches;
  }

  void set(String variable, String value) {
    add(Key.SET, variable + "=" + value, "its settings", Map.of());
  }

  /** Adds lines to a file of the private home in which # starts a comment. */
  void file(String path, List<String> lines) {
    String before = supplies.files.getOrDefault(path, "");
    String head = before.isEmpty() ? "# " + Supplies.MARK + "\n" : before;
    file(path, lines.isEmpty() ? before : head + String.join("\n", lines) + "\n");
  }

  void sweep(String folder) {
    supplies.swept.add(folder);
  }

  void file(String path, String text) {
    supplies.files.put(path, text);
  }

  private void add(Key key, String value, String source, Map<String, List<Setting>> fields) {
    if (supplies.settings.stream()
        .noneMatch(other ->
            other.key() == key
                && other.value().equals(value)
                && other.fields().keySet().containsAll(fields.keySet()))) {
      Map<String, List<Setting>> marked = new HashMap<>(fields);
      marked.put(Setting.FOUND, List.of());
      supplies.settings.add(
          new Setting(
              key,
              value,
              Setting.written(key, value, Layer.PROFILE, where(source)).rule(),
              marked));
    }
  }

  private void entry(Key key, String name, String source, Map<String, List<String>> fields) {
    Map<String, List<String>> marked = new HashMap<>(fields);
    marked.put(Setting.FOUND, List.of(source));
    supplies.settings.add(
        PolicyWriter.entry(
            key, new Rule("[[" + key.path() + "]] " + name, Layer.PROFILE, where(source)), marked));
  }

  private String where(String source) {
    return "profile " + profile + ", from " + source;
  }
}
