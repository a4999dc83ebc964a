package dev.berm.os;

/** Waiting that an interrupt must not cut short. */
public final class Threads {
  private Threads() {}

  /** Keeps any interrupt for the caller. */
  public static void awaitEnd(Thread thread) {
    boolean interrupted = false;
    while (thread.isAlive()) {
      try {
        thread.join();
      } catch (InterruptedException _) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
