package dev.berm.git;

import dev.berm.host.Host;
import dev.berm.text.FilePath;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

/** Reads git's configuration files. Running git instead would obey whatever they say. */
public final class GitConfig {
  private static final int MAX_DEPTH = 10;
  private static final int MAX_FILES = 256;
  private static final String OPTIONAL = ":(optional)";

  private final Host host;
  private final Predicate<String> condition;
  private final Map<String, List<String>> values = new HashMap<>();
  private final List<FilePath> files = new ArrayList<>();

  /** The condition decides each {@code includeIf}, given its text, such as "gitdir:~/work/". */
  public GitConfig(Host host, Predicate<String> condition) {
    this.host = host;
    this.condition = condition;
  }

  /** The system's settings and then the user's. */
  public static GitConfig global(Host host, Predicate<String> condition) {
    GitConfig config = new GitConfig(host, condition);
    config.read(FilePath.of("/etc/gitconfig"));
    config.read(host.folderFrom("XDG_CONFIG_HOME", ".config").resolve("git/config"));
    config.read(host.folderFrom("GIT_CONFIG_GLOBAL", ".gitconfig"));
    return config;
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
        .orElseGet(() -> host.folderFrom("XDG_CONFIG_HOME", ".config").resolve("git/ignore"));
  }

  /** Resolves a path-valued setting. */
  public FilePath path(FilePath base, String value) {
    return base.resolve(expand(value));
  }

  /** A path-valued setting without its leading "~", or the mark that lets the file be absent. */
  public String expand(String value) {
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
    for (ConfigSyntax.Item item : ConfigSyntax.items(Host.textOf(file))) {
      if (!item.isHeader()) {
        values.computeIfAbsent(item.key(), _ -> new ArrayList<>()).add(item.value());
        if (includes(item.key(), file.parent())) {
          read(path(file.parent(), item.value()), depth + 1);
        }
      }
    }
  }

  private boolean includes(String key, FilePath folder) {
    String start = "includeif.";
    String end = ".path";
    return key.equals("include.path")
        || (key.startsWith(start)
            && key.endsWith(end)
            && key.length() > start.length() + end.length()
            && condition.test(
                anchored(key.substring(start.length(), key.length() - end.length()), folder)));
  }

  /** In a condition, "./" is the folder of the file that has it. */
  private static String anchored(String text, FilePath folder) {
    int after = text.indexOf(':') + 1;
    return text.startsWith("gitdir") && text.startsWith("./", after)
        ? text.substring(0, after) + folder + text.substring(after + 1)
        : text;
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
