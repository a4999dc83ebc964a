package dev.berm.mirror;

/** How far a run has got, which decides what may go to the host. */
enum Phase {
  RUNNING,
  /** Nothing is left running inside. */
  ENDED,
  /** Besides, the protected files that the run made have been dealt with. */
  SWEPT,
  /** Berm was killed, and the user may have worked on since. */
  ABANDONED
}
