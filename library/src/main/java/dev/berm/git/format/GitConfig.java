package dev.berm.git.format;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

/** Reads git's configuration files. Asking git would run any program that they name. */
public final class GitConfig {
  public static final int MAX_DEPTH = 10;
  public static final int MAX_FILES = 256;
  private static final FilePath SYSTEM = FilePath.of("/etc/gitconfig");
  private static final Set<String> PREFIXES =
      Set.of("/usr/local", "/opt/homebrew", "/opt/local", "/home/linuxbrew/.linuxbrew");
  private static final String OPTIONAL = ":(optional)";

  private final HostEnvironment host;
  private final Predicate<String> condition;
  private final Map<String, List<String>> values = new HashMap<>();
  private final List<ConfigEntry> entries = new ArrayList<>();
  private final List<FilePath> files = new ArrayList<>();

  /** The condition decides each {@code includeIf}, given its text, such as "gitdir:~/work/". */
  public GitConfig(HostEnvironment host, Predicate<String> condition) {
    this.host = host;
    this.condition = condition;
  }

  /** The system and global settings. The default files are read even if a variable names others. */
  public static GitConfig global(HostEnvironment host, Predicate<String> condition) {
    GitConfig config = new GitConfig(host, condition);
    Set<FilePath> files = new LinkedHashSet<>(List.of(SYSTEM, usersFolder(host).child("config")));
    files.addAll(globalFiles(host));
    files.forEach(config::read);
    fromVariables(host).forEach(entry -> config.add(entry, host.folder(), 0));
    return config;
  }

  /** The files that the user's git reads before a repository's own, in that order. */
  public static List<FilePath> globalFiles(HostEnvironment host) {
    List<FilePath> files = new ArrayList<>();
    String skip = host.variable("GIT_CONFIG_NOSYSTEM").orElse("0").toLowerCase(Locale.ROOT);
    if (Set.of("0", "false", "no", "off").contains(skip)) {
      files.add(
          host.variable("GIT_CONFIG_SYSTEM")
              .map(host.folder()::resolve)
              .orElseGet(() -> systemFile(host)));
    }
    Optional<String> named = host.variable("GIT_CONFIG_GLOBAL");
    if (named.isEmpty()) {
      files.add(usersFolder(host).child("config"));
    }
    files.add(named.map(host.folder()::resolve).orElse(host.home().child(".gitconfig")));
    return files;
  }

  /**
   * Homebrew's git has its system config under its prefix. Other prefixes are not trusted: a
   * sandbox could have written both the git and the config.
   */
  private static FilePath systemFile(HostEnvironment host) {
    for (FilePath folder : host.searchPath()) {
      if (Stat.exists(folder.child("git"))) {
        FilePath own = folder.parent().resolve("etc/gitconfig");
        return PREFIXES.contains(folder.parent().toString()) && Stat.exists(own) ? own : SYSTEM;
      }
    }
    return SYSTEM;
  }

  /** Where git looks for the user's "ignore" and "attributes" unless a setting names others. */
  public static FilePath usersFolder(HostEnvironment host) {
    return host.folderFrom("XDG_CONFIG_HOME", ".config").child("git");
  }

  /** The settings in the user's environment, which outrank those of every file. */
  public static List<ConfigEntry> fromVariables(HostEnvironment host) {
    List<ConfigEntry> entries = new ArrayList<>();
    String count = host.variable("GIT_CONFIG_COUNT").orElse("0");
    for (int i = 0; !count.equals(Integer.toString(i)); i++) {
      Optional<String> key = host.variable("GIT_CONFIG_KEY_" + i);
      if (key.isEmpty()) {
        break;
      }
      addEntry(entries, key.get(), host.variable("GIT_CONFIG_VALUE_" + i).orElse(""));
    }
    String parameters = host.variable("GIT_CONFIG_PARAMETERS").orElse("");
    for (List<String> words : ShellTokenizer.commands(parameters)) {
      for (String word : words) {
        String[] pair = word.split("=", 2);
        addEntry(entries, pair[0], pair.length == 2 ? pair[1] : "true");
      }
    }
    host.variable("GIT_TEMPLATE_DIR")
        .ifPresent(path -> addEntry(entries, "init.templatedir", path));
    return entries;
  }

  /** Only the subsection of a key is case-sensitive. */
  private static void addEntry(List<ConfigEntry> entries, String key, String value) {
    if (key.contains(".")) {
      ConfigEntry raw = new ConfigEntry(key, value);
      String middle = raw.subsection().isEmpty() ? "." : "." + raw.subsection() + ".";
      String name = raw.name().toLowerCase(Locale.ROOT);
      entries.add(new ConfigEntry(raw.section().toLowerCase(Locale.ROOT) + middle + name, value));
    }
  }

  /** Every setting, in the order in which git reads them. */
  public List<ConfigEntry> entries() {
    return Collections.unmodifiableList(entries);
  }

  /** The last value of a key, which is written in lower case, as in "user.name". */
  public Optional<String> get(String key) {
    List<String> all = all(key);
    return all.isEmpty() ? Optional.empty() : Optional.of(all.getLast());
  }

  /** Every value of a key, in order. */
  public List<String> all(String key) {
    return List.copyOf(values.getOrDefault(key, List.of()));
  }

  public Set<String> keys() {
    return new TreeSet<>(values.keySet());
  }

  /** Every file that was read or included, whether or not it exists. */
  public List<FilePath> files() {
    return List.copyOf(files);
  }

  /** The user's file of names that git ignores. */
  public FilePath excludesFile() {
    return get("core.excludesfile")
        .map(value -> path(host.home(), value))
        .orElseGet(() -> usersFolder(host).child("ignore"));
  }

  /** Resolves a path-valued setting. */
  public FilePath path(FilePath base, String value) {
    return base.resolve(expand(value));
  }

  /** A path-valued setting with "~" expanded and ":(optional)" removed. */
  public String expand(String value) {
    return expand(host, value);
  }

  public static String expand(HostEnvironment host, String value) {
    return host.expand(value.startsWith(OPTIONAL) ? value.substring(OPTIONAL.length()) : value);
  }

  public void read(FilePath file) {
    read(file, 0);
  }

  private void read(FilePath file, int depth) {
    if (depth > MAX_DEPTH || files.size() >= MAX_FILES) {
      return;
    }
    files.add(file);
    for (ConfigEntry entry : ConfigEntry.parse(OsText.ofFile(file))) {
      add(entry, file.parent(), depth);
    }
  }

  private void add(ConfigEntry entry, FilePath folder, int depth) {
    entries.add(entry);
    values.computeIfAbsent(entry.key(), _ -> new ArrayList<>()).add(entry.value());
    if (entry.isInclude() && (entry.subsection().isEmpty() || condition.test(entry.subsection()))) {
      read(included(host, folder, entry), depth + 1);
    }
  }

  /** The file that an include names. Links are resolved only if a ".." depends on them. */
  public static FilePath included(HostEnvironment host, FilePath folder, ConfigEntry include) {
    String path = expand(host, include.value());
    return path.contains("..") && !ResolvedPath.real(folder).equals(folder)
        ? ResolvedPath.of(ResolvedPath.real(folder), path).real()
        : folder.resolve(path);
  }

  /** The path, if a remote's address is one on this machine. */
  public static Optional<String> localPath(String address) {
    int colon = address.indexOf(':');
    if (address.startsWith("file://")) {
      return Optional.of(address.substring(Math.max(address.indexOf('/', "file://".length()), 0)));
    }
    return colon < 0 || address.lastIndexOf('/', colon) >= 0
        ? Optional.of(address)
        : Optional.empty();
  }

  /** A value as it must be written in a configuration file. */
  public static String quote(String value) {
    return '"' + value.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n") + '"';
  }
}
