package dev.berm.policy.files;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.RuleSource;
import java.util.ArrayList;
import java.util.List;

/** The named Unix sockets outside, from /proc/net/unix. A sandbox's own are in its namespace. */
public final class HostSockets {
  public static final FileRule RULE =
      new FileRule(
          FileRule.Effect.HIDE, RuleSource.mandatory("the host's sockets are out of reach"));

  private static final int FIELDS = 8;

  private HostSockets() {}

  /** The names as their servers gave them, which may be relative. */
  private static List<String> names() {
    List<String> names = new ArrayList<>();
    for (String line : OsText.split(OsText.ofFile(FilePath.of("/proc/net/unix")), '\n')) {
      List<String> fields = OsText.split(line, ' ');
      if (fields.size() >= FIELDS
          && line.contains(": ")
          && !fields.get(FIELDS - 1).startsWith("@")) {
        String inode = " " + fields.get(FIELDS - 2) + " ";
        names.add(line.substring(line.indexOf(inode + fields.get(FIELDS - 1)) + inode.length()));
      }
    }
    return names;
  }

  /** The sockets that were bound by an absolute path. */
  public static List<FilePath> located() {
    List<FilePath> sockets = new ArrayList<>();
    for (String name : names()) {
      FilePath socket = name.startsWith("/") ? ResolvedPath.real(FilePath.of(name)) : FilePath.ROOT;
      if (Stat.is(socket, Stat.Kind.SOCKET)) {
        sockets.add(socket);
      }
    }
    return sockets;
  }

  /** A socket that was bound by a relative path is matched by its last name alone. */
  public static boolean include(FilePath socket) {
    return names().stream()
        .filter(name -> ("/" + name).endsWith("/" + socket.name()))
        .anyMatch(
            name -> !name.startsWith("/") || ResolvedPath.real(FilePath.of(name)).equals(socket));
  }
}
