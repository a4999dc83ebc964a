package dev.berm.harness;

import java.util.List;

/** Who starts Berm. */
public enum User {
  UNPRIVILEGED(Integer.parseInt(System.getenv().getOrDefault("BERM_TEST_UID", "65534"))),
  ROOT(0);

  public static final boolean ON_MAC = System.getProperty("os.name").startsWith("Mac");

  /** macOS has no setpriv, and sudo would stay between the test and the command. */
  private static final String BECOME =
      "$id = shift; $) = qq($id $id); POSIX::setgid($id) && POSIX::setuid($id) && exec { $ARGV[0] } @ARGV; die $!";

  public final int id;

  User(int id) {
    this.id = id;
  }

  /** What to put before a command so that this user runs it. */
  public List<String> prefix() {
    if (ON_MAC) {
      return List.of("/usr/bin/perl", "-MPOSIX", "-e", BECOME, "" + id);
    }
    return id == 0
        ? List.of()
        : List.of("/usr/bin/setpriv", "--reuid=" + id, "--regid=" + id, "--clear-groups");
  }
}
