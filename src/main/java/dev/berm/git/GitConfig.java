package dev.berm.git;

import dev.berm.host.Host;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import dev.berm.text.Printable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Reads git's configuration files. Running git instead would obey whatever they say. */
public final class GitConfig {
  private static final int MAX_DEPTH = 10;

  private final Host host;
  private final Predicate<String> condition;
  private final Map<String, String> values = new HashMap<>();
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
    return Optional.ofNullable(values.get(key));
  }

  /** Every file that was read or included, whether or not it exists. */
  public List<FilePath> files() {
    return List.copyOf(files);
  }

  /** Resolves a path-valued setting. */
  public FilePath path(FilePath base, String value) {
    return value.startsWith("~/") ? host.home().resolve(value.substring(2)) : base.resolve(value);
  }

  public void read(FilePath file) {
    read(file, 0);
  }

  private void read(FilePath file, int depth) {
    if (depth > MAX_DEPTH || files.contains(file)) {
      return;
    }
    files.add(file);
    String section = "";
    String text = Host.textOf(file).replace("\r\n", "\n").replace("\\\n", "").replace("\ufeff", "");
    for (String raw : OsText.split(text, '\n')) {
      String line = raw.strip();
      int close = line.indexOf(']', line.contains("\"]") ? line.indexOf("\"]") : 0);
      if (line.startsWith("[") && close > 0) {
        section = section(line.substring(1, close));
        line = line.substring(close + 1).strip();
      }
      int equals = line.indexOf('=');
      if (equals > 0 && Character.isLetter(line.charAt(0))) {
        String key = section + "." + line.substring(0, equals).strip().toLowerCase(Locale.ROOT);
        String value = value(line.substring(equals + 1).strip());
        values.put(key, value);
        if (includes(key)) {
          read(path(file.parent(), value), depth + 1);
        }
      }
    }
  }

  private boolean includes(String key) {
    String start = "includeif.";
    String end = ".path";
    return key.equals("include.path")
        || (key.startsWith(start)
            && key.endsWith(end)
            && key.length() > start.length() + end.length()
            && condition.test(key.substring(start.length(), key.length() - end.length())));
  }

  private static String section(String header) {
    int quote = header.indexOf('"');
    return quote < 0
        ? header.strip().toLowerCase(Locale.ROOT)
        : section(header.substring(0, quote)) + "." + value(header.substring(quote));
  }

  private static String value(String text) {
    StringBuilder value = new StringBuilder();
    int significant = 0;
    boolean quoted = false;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (!quoted && (c == '#' || c == ';')) {
        break;
      } else if (c == '"') {
        quoted = !quoted;
      } else if (c == '\\' && i + 1 < text.length()) {
        char next = text.charAt(++i);
        value.append(next == 'n' ? '\n' : next == 't' ? '\t' : next);
      } else {
        value.append(c);
      }
      significant = quoted || !Character.isWhitespace(c) ? value.length() : significant;
    }
    return value.substring(0, significant);
  }

  /** A value as it must be written in a configuration file. */
  public static String quote(String value) {
    return Printable.toml(value).replace("\n", "\\n");
  }
}
