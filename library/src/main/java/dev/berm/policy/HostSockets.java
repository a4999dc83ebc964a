package dev.berm.policy;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.RuleSource;
import java.util.ArrayList;
import java.util.List;

/** The named Unix sockets of programs outside. A sandbox's own are in another namespace's table. */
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

  /** Those that were bound by a full path. */
  static List<FilePath> located() {
    List<FilePath> sockets = new ArrayList<>();
    for (String name : names()) {
      FilePath socket = name.startsWith("/") ? ResolvedPath.real(FilePath.of(name)) : FilePath.ROOT;
      if (Stat.is(socket, Stat.Kind.SOCKET)) {
        sockets.add(socket);
      }
    }
    return sockets;
  }

  /** The folder of a relative name is not known, so for those the last part decides. */
  public static boolean include(FilePath socket) {
    return names().stream()
        .filter(name -> ("/" + name).endsWith("/" + socket.name()))
        .anyMatch(
            name -> !name.startsWith("/") || ResolvedPath.real(FilePath.of(name)).equals(socket));
  }
}
