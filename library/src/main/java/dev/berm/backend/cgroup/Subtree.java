package dev.berm.backend.cgroup;

import dev.berm.core.os.FilePath;

/** The answer to a request for a part of the cgroup tree of which Berm is the only writer. */
sealed interface Subtree {
  /** A cgroup that holds no process, within the unit that Berm was started in. */
  record InOwnUnit(FilePath folder, String unit) implements Subtree {}

  /** A scope that lasts as long as the sandbox. */
  record InScope(TransientScope scope) implements Subtree {}

  /** No manager can be asked. The obstacle names the cause and the remedy. */
  record Unavailable(String obstacle) implements Subtree {}

  /** The sandbox must stay in Berm's cgroup, whose restrictions it would otherwise escape. */
  record Restricted(String obstacle) implements Subtree {}
}
