package dev.berm.policy;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import java.util.List;

/**
 * One grant for a sandbox that is running. Making one checks only its form, and throws a {@link
 * BermException}; a {@link GrantEnforcer} decides whether it can be given.
 *
 * @param value a port, or an absolute path in which no link or ".." has been resolved
 */
public record LiveGrant(Kind kind, String value) {
  private static final int PATH_MAX = 4096;

  /** What is granted, with the flag that {@code berm run} and {@code berm allow} have for it. */
  public enum Kind {
    READ("--read"),
    WRITE("--write"),
    HOST_PORT("--host-port"),
    PUBLISH("--publish"),
    SOCKET("--socket");

    private final String flag;

    Kind(String flag) {
      this.flag = flag;
    }

    public static Kind of(String flag) {
      for (Kind kind : values()) {
        if (kind.flag.equals(flag)) {
          return kind;
        }
      }
      throw new BermException(
          "\"" + flag + "\" is no grant for a live run; see: berm allow --help");
    }

    public String flag() {
      return flag;
    }

    public boolean isFile() {
      return this == READ || this == WRITE;
    }

    public boolean takesPath() {
      return isFile() || this == SOCKET;
    }
  }

  public LiveGrant {
    try {
      value = kind.takesPath() ? requirePath(value) : Integer.toString(Endpoint.port(value));
    } catch (IllegalArgumentException e) {
      throw new BermException(kind.flag + ": " + e.getMessage());
    }
  }

  /** Takes a value as a person writes it: a path may start with ~ or $HOME, or be relative. */
  public static LiveGrant parse(String flag, String value, FilePath folder, FilePath home) {
    Kind kind = Kind.of(flag);
    if (!kind.takesPath() || value.isEmpty() || value.startsWith("/")) {
      return new LiveGrant(kind, value);
    }
    for (String name : List.of("~", "$HOME", "${HOME}")) {
      if (value.equals(name) || value.startsWith(name + "/")) {
        return new LiveGrant(kind, home + value.substring(name.length()));
      }
    }
    // The folder is real. After any other name, only the disk can say where ".." leads.
    boolean isLexical =
        OsText.split(value, '/').stream().dropWhile(".."::equals).noneMatch(".."::equals);
    return new LiveGrant(
        kind, (isLexical ? folder.resolve(value) : folder.child(value)).toString());
  }

  private static String requirePath(String path) {
    if (path.isEmpty()) {
      throw new IllegalArgumentException("the path is empty; name a file or folder");
    }
    if (OsText.encode(path).length >= PATH_MAX || path.indexOf('\0') >= 0) {
      throw new IllegalArgumentException("the path is too long or holds a NUL; correct it");
    }
    if (!path.startsWith("/")) {
      throw new IllegalArgumentException('"' + path + "\" is relative; write the full path");
    }
    return path;
  }

  /** Whether denying this ends another grant, as far as the paths' text tells. */
  public boolean takesBack(LiveGrant other) {
    return kind.isFile()
        ? (other.kind == Kind.WRITE || other.kind == kind)
            && FilePath.of(other.value).within(FilePath.of(value))
        : equals(other);
  }

  /** The rule that decisions name once this is granted, or taken back. */
  public RuleSource rule(boolean allows) {
    String command = (allows ? "berm allow " : "berm deny ") + this;
    return new RuleSource(command, SettingSource.FLAG, "during the run");
  }

  /** The problem comes with its remedy. */
  public BermException refusal(boolean allows, String problem) {
    return new BermException((allows ? "cannot allow " : "cannot deny ") + this + ": " + problem);
  }

  /** As on a command line, quoted for a shell. */
  @Override
  public String toString() {
    return kind.flag + " " + TerminalEscaper.shellWord(value);
  }
}
