package dev.berm.e2e;

import java.util.List;

/** Who starts Berm. */
enum User {
  UNPRIVILEGED(65534),
  ROOT(0);

  final int id;

  User(int id) {
    this.id = id;
  }

  /** What to put before a command so that this user runs it. */
  List<String> prefix() {
    return id == 0
        ? List.of()
        : List.of("/usr/bin/setpriv", "--reuid=" + id, "--regid=" + id, "--clear-groups");
  }
}
