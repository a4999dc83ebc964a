package dev.berm.git.filter;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.ConfigEntry;
import dev.berm.git.format.GitConfig;
import dev.berm.git.format.ShellTokenizer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Finds the credentials in git's configs and reflogs, and gives their text without them. */
public final class CredentialFilter {
  /** What an address has in place of its user and password. Git inside is set to drop them. */
  public static final List<String> DUMMY_LOGINS = List.of("withheld@", "withheld:withheld@");

  static final String WITHHELD = "withheld";

  /** How a secret's placeholder begins. Placeholders are not redacted. */
  private static final String PLACEHOLDER = "berm-placeholder-";

  private static final String FAILING =
      "echo 'berm: this command of your git config needs a credential, which is withheld' >&2; false";

  /** A longer name that stands alone before the @ is taken for a token. */
  private static final int LONGEST_USER = 19;

  private static final Map<String, List<String>> TABLE = table();

  private CredentialFilter() {}

  /** A config's text without its credentials, or nothing if it has none but the values given. */
  public static Optional<String> redactConfig(String text, Set<String> harmless) {
    List<ConfigEntry> entries = ConfigEntry.parse(text);
    List<ConfigEntry> redacted = redact(entries, harmless);
    boolean same = redacted.size() == entries.size();
    for (int i = 0; same && i < entries.size(); i++) {
      same =
          redacted.get(i).key().equals(entries.get(i).key())
              && redacted.get(i).value().equals(entries.get(i).value());
    }
    return same && !isInComment(text)
        ? Optional.empty()
        : Optional.of(ConfigEntry.format(redacted));
  }

  /**
   * A URL loses its credential, a command with one becomes a failing command, and any other entry
   * is removed.
   */
  public static List<ConfigEntry> redact(List<ConfigEntry> entries, Set<String> harmless) {
    List<ConfigEntry> secrets = new ArrayList<>();
    List<ConfigEntry> others = new ArrayList<>();
    for (ConfigEntry entry : entries) {
      (isSecret(entry) && !harmless.contains(entry.value()) ? secrets : others).add(entry);
    }
    List<ConfigEntry> kept = new ArrayList<>();
    for (ConfigEntry entry : others) {
      String value = harmless.contains(entry.value()) ? entry.value() : redactText(entry.value());
      boolean fails =
          TABLE.getOrDefault("command", List.of()).contains(entry.shape())
              && (!value.equals(entry.value()) || mayRead(entry, secrets));
      String key = redactAddresses(entry.key());
      key = entry.section().equals("url") ? withoutDummyLogins(key) : key;
      kept.add(new ConfigEntry(key, fails ? FAILING : value));
    }
    return kept;
  }

  /** Without its key, as with transcrypt's password, a filter might encrypt with none. */
  private static boolean mayRead(ConfigEntry command, List<ConfigEntry> secrets) {
    for (ConfigEntry secret : secrets) {
      String owner =
          secret.section().equals(command.section()) ? secret.subsection() : secret.section();
      if (!owner.equals("http")
          && !owner.equals("lfs")
          && (owner.contains(command.subsection()) || command.value().contains(owner))) {
        return true;
      }
    }
    return false;
  }

  /** A reflog or FETCH_HEAD without its credentials, or nothing if it has none. */
  public static Optional<String> redactLog(String text) {
    StringBuilder out = new StringBuilder();
    int copied = 0;
    for (int at = text.indexOf("://"); at >= 0; ) {
      int start = text.lastIndexOf('\n', at) + 1;
      int next = text.indexOf('\n', at);
      int end = next < 0 ? text.length() : next;
      String line = text.substring(start, end);
      String redacted = quotesCommandLine(line) ? redactAddresses(line) : line;
      if (!redacted.equals(line)) {
        out.append(text, copied, start).append(redacted);
        copied = end;
      }
      at = text.indexOf("://", end);
    }
    return copied == 0 ? Optional.empty() : Optional.of(out + text.substring(copied));
  }

  /** Other lines quote the subject of a commit, which can be read anyway. */
  private static boolean quotesCommandLine(String line) {
    String action = line.substring(line.indexOf('\t') + 1);
    return Stream.of("pull", "fetch", "clone", "\t", "not-for-merge").anyMatch(action::startsWith);
  }

  /** A config or log at its real path, however long it has grown. Empty if there is none. */
  public static String textOf(FilePath file) {
    // What Berm cannot read, the sandbox cannot read either.
    return OsText.decode(NoFollowFiles.readIfPossible(file, 1 << 30));
  }

  /** The files in a folder of reflogs, at any depth. */
  public static List<FilePath> logsIn(FilePath folder) {
    List<FilePath> logs = new ArrayList<>();
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
      if (entry.kind() == Stat.Kind.FOLDER) {
        logs.addAll(logsIn(folder.child(entry.name())));
      } else if (entry.kind() == Stat.Kind.FILE) {
        logs.add(folder.child(entry.name()));
      }
    }
    return logs;
  }

  /** An address that was derived from a redacted one, as it should be stored. */
  static String withoutDummyLogins(String text) {
    String plain = text;
    for (String login : DUMMY_LOGINS) {
      plain = plain.replace("://" + login, "://");
    }
    return plain;
  }

  /** Any value, with "withheld" for each credential in it. */
  static String redactText(String value) {
    String text = redactAddresses(value);
    String lower = asciiLower(text);
    for (String mark : TABLE.getOrDefault("before", List.of())) {
      for (int at = lower.indexOf(mark); at >= 0; at = lower.indexOf(mark, at + 1)) {
        int start = at + mark.length();
        while (start < text.length() && " \"'".indexOf(text.charAt(start)) >= 0) {
          start++;
        }
        int end = endOf(text, start, " \t\n\"'&;");
        String word = text.substring(start, end);
        if (isLiteral(word) && !Set.of("bearer", "basic", "token").contains(asciiLower(word))) {
          text = text.substring(0, start) + WITHHELD + text.substring(end);
          lower = asciiLower(text);
        }
      }
    }
    return text;
  }

  /** Unlike toLowerCase, this keeps every character at its place. */
  private static String asciiLower(String text) {
    char[] letters = text.toCharArray();
    for (int i = 0; i < letters.length; i++) {
      letters[i] = letters[i] < 128 ? Character.toLowerCase(letters[i]) : letters[i];
    }
    return new String(letters);
  }

  private static String redactAddresses(String text) {
    StringBuilder out = new StringBuilder();
    int copied = 0;
    for (int at = text.indexOf("://"); at >= 0; at = text.indexOf("://", at + 3)) {
      int start = at + 3;
      String authority = text.substring(start, endOf(text, start, "/ \t\n\""));
      String login = authority.substring(0, Math.max(0, authority.lastIndexOf('@')));
      int colon = login.indexOf(':');
      boolean isWeb = text.startsWith("http", at - 4) || text.startsWith("https", at - 5);
      if ((colon >= 0 && isLiteral(login.substring(colon + 1)))
          || (isWeb && isToken(colon < 0 ? login : login.substring(0, colon)))) {
        out.append(text, copied, start).append(DUMMY_LOGINS.get(colon < 0 ? 0 : 1));
        copied = start + login.length() + 1;
      }
    }
    return copied == 0 ? text : out + text.substring(copied);
  }

  private static boolean isToken(String user) {
    String lower = asciiLower(user);
    return isLiteral(user)
        && !Set.of("x-access-token", "x-token-auth", "gitlab-ci-token", "__token__").contains(lower)
        && (user.length() > LONGEST_USER || user.contains("_") || hasAny(lower, "name"));
  }

  /** False for what a shell, a pattern or the gateway fills in. */
  private static boolean isLiteral(String word) {
    return !word.isEmpty()
        && "$`*".indexOf(word.charAt(0)) < 0
        && !Set.of(WITHHELD, "%s").contains(word)
        && !word.contains(PLACEHOLDER);
  }

  private static int endOf(String text, int start, String stops) {
    int end = start;
    while (end < text.length() && stops.indexOf(text.charAt(end)) < 0) {
      end++;
    }
    return end;
  }

  /** Whether the whole value is a credential, going by the key's name. */
  private static boolean isSecret(ConfigEntry entry) {
    String name = entry.name();
    String value = entry.value();
    if (value.isEmpty()
        || value.contains(PLACEHOLDER)
        || HarmlessKeys.isFlag(value)
        || entry.section().equals("alias")) {
      return false;
    }
    return (name.endsWith("proxy") && value.contains("@") && !value.contains("://"))
        || ((hasAny(name, "name") || endsWithAny(entry.key(), "ending"))
            && !endsWithAny(name, "harmless"));
  }

  private static boolean hasAny(String text, String kind) {
    return TABLE.getOrDefault(kind, List.of()).stream().anyMatch(text::contains);
  }

  private static boolean endsWithAny(String text, String kind) {
    return TABLE.getOrDefault(kind, List.of()).stream().anyMatch(text::endsWith);
  }

  /** People comment out the line with their old token. */
  private static boolean isInComment(String text) {
    for (String line : OsText.split(text, '\n')) {
      int mark = endOf(line, 0, "#;");
      if (mark < line.length()) {
        String comment = line.substring(mark + 1);
        if (!redactText(comment).equals(comment)
            || ConfigEntry.parse("[comment]" + comment.replace('#', ' ')).stream()
                .anyMatch(CredentialFilter::isSecret)) {
          return true;
        }
      }
    }
    return false;
  }

  /** The files of credentials that a config names. */
  public static List<String> filesNamedBy(GitConfig config) {
    List<String> files = new ArrayList<>();
    for (ConfigEntry entry : config.entries()) {
      if (entry.section().equals("http") && Set.of("cookiefile", "sslkey").contains(entry.name())) {
        files.add(entry.value());
      } else if (entry.section().equals("credential") && entry.value().startsWith("store ")) {
        ShellTokenizer.commands(entry.value().replace("--file=", "--file ").replace("$HOME", "~"))
            .stream()
            .filter(words -> words.contains("--file"))
            .forEach(words -> files.add(words.getLast()));
      }
    }
    files.remove("");
    return files;
  }

  private static Map<String, List<String>> table() {
    Map<String, List<String>> table = new HashMap<>();
    for (DataFile.Row row : DataFile.rows(CredentialFilter.class, "credentials.txt")) {
      for (String word : row.from(1)) {
        table.computeIfAbsent(row.word(0), _ -> new ArrayList<>()).add(word.replace("%20", " "));
      }
    }
    return table;
  }
}
