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
