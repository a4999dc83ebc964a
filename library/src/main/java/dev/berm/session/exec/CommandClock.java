package dev.berm.session.exec;

/** The time by which commands' timeouts pass. It stands still while their sandbox is paused. */
final class CommandClock {
  private long offset;
  private long stoppedAt;
  private boolean stopped;

  synchronized long nanoTime() {
    return stopped ? stoppedAt : System.nanoTime() - offset;
  }

  synchronized void stop() {
    stoppedAt = nanoTime();
    stopped = true;
  }

  /** Returns whether it had been stopped. */
  synchronized boolean start() {
    boolean was = stopped;
    if (stopped) {
      offset = System.nanoTime() - stoppedAt;
      stopped = false;
    }
    return was;
  }
}
