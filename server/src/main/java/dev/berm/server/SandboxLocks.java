package dev.berm.server;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** A lock for each name, which takes memory only while it is held. It is not reentrant. */
final class SandboxLocks {
  private final Map<String, CompletableFuture<Boolean>> held = new ConcurrentHashMap<>();

  <T> T holding(String name, Supplier<T> work) {
    CompletableFuture<Boolean> released = new CompletableFuture<>();
    while (held.putIfAbsent(name, released) != null) {
      awaitRelease(name);
    }
    return thenRelease(name, released, work);
  }

  void run(String name, Runnable work) {
    holding(name, returningTrue(work));
  }

  /** Returns false at once if the lock is held. */
  boolean runIfFree(String name, Runnable work) {
    CompletableFuture<Boolean> released = new CompletableFuture<>();
    return held.putIfAbsent(name, released) == null
        && thenRelease(name, released, returningTrue(work));
  }

  private static Supplier<Boolean> returningTrue(Runnable work) {
    return () -> {
      work.run();
      return true;
    };
  }

  private <T> T thenRelease(String name, CompletableFuture<Boolean> released, Supplier<T> work) {
    try {
      return work.get();
    } finally {
      held.remove(name);
      released.complete(true);
    }
  }

  /** Returns whether it had to wait. */
  boolean awaitRelease(String name) {
    CompletableFuture<Boolean> released = held.get(name);
    return released != null && released.join();
  }
}
