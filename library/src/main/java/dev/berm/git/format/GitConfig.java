package dev.berm.git.format;

import dev.berm.core.os.FilePath;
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

/** Reads git's configuration files. Running git instead would obey whatever they say. */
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

  /**
   * The system's settings and then the user's. The usual files count even if a variable moves them.
   */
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

  /** A git of Homebrew's has its own. Under any other prefix, a sandbox could have made both. */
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
    List<String> pairs = new ArrayList<>();
    String count = host.variable("GIT_CONFIG_COUNT").orElse("0");
    for (int i = 0;
        !count.equals(Integer.toString(i)) && host.variable("GIT_CONFIG_KEY_" + i).isPresent();
        i++) {
      pairs.add(
          host.variables().get("GIT_CONFIG_KEY_" + i)
              + "\0"
              + host.variable("GIT_CONFIG_VALUE_" + i).orElse(""));
    }
    for (List<String> words :
        ShellTokenizer.commands(host.variable("GIT_CONFIG_PARAMETERS").orElse(""))) {
      words.forEach(
          word -> pairs.add(word.contains("=") ? word.replaceFirst("=", "\0") : word + "\0true"));
    }
    host.variable("GIT_TEMPLATE_DIR").ifPresent(folder -> pairs.add("init.templatedir\0" + folder));
    List<ConfigEntry> entries = new ArrayList<>();
    for (String pair : pairs) {
      ConfigEntry raw =
          new ConfigEntry(pair.substring(0, pair.indexOf(0)), pair.substring(pair.indexOf(0) + 1));
      if (raw.key().contains(".")) {
        String middle = raw.subsection().isEmpty() ? "." : "." + raw.subsection() + ".";
        entries.add(
            new ConfigEntry(
                raw.section().toLowerCase(Locale.ROOT)
                    + middle
                    + raw.name().toLowerCase(Locale.ROOT),
                raw.value()));
      }
    }
    return entries;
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

  /** A path-valued setting without its leading "~", or the mark that lets the file be absent. */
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
    for (ConfigEntry entry : ConfigEntry.parse(HostEnvironment.textOf(file))) {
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

  /** The file that an include names, by its links unless a ".." makes them matter. */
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
