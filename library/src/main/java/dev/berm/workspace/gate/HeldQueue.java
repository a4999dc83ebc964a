package dev.berm.workspace.gate;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.workspace.overlay.HeldFiles;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/**
 * Queues updates to a run's held files. "berm diff" and "berm apply" lock those while their pager
 * or prompt is open. Queueing lets the sandbox go on, and lets the user apply exactly what they
 * saw. Thread-safe.
 */
final class HeldQueue {
  private static final long RETRY_NANOS = 50_000_000;

  /** With more than this queued, the sandbox blocks. Each step counts as at least a page. */
  private static final long MAX_BYTES = 64 << 20;

  private static final int PAGE = 4096;

  private final HeldFiles held;
  private final Deque<HeldFiles.Batch> steps = new ArrayDeque<>();

  /** What will be held at each path once the queue is drained. */
  private final Map<FilePath, Optional<StagedContent>> waiting = new HashMap<>();

  private long bytes;

  HeldQueue(HeldFiles held) {
    this.held = held;
  }

  synchronized Optional<StagedContent> at(FilePath path) throws Errno {
    return waiting.getOrDefault(path, StagedContent.read(held.version(path)));
  }

  synchronized void hold(FilePath path, StagedContent content) throws IOException {
    Stat.Kind kind = content.isLink() ? Stat.Kind.LINK : Stat.Kind.FILE;
    waiting.put(path, Optional.of(content));
    add(() -> held.hold(path, kind, content.mode(), content.bytes()), content.bytes().length);
  }

  synchronized void drop(FilePath path) throws IOException {
    if (!steps.isEmpty() || held.hasAnythingAt(path)) {
      waiting.put(path, Optional.empty());
      add(() -> held.drop(path), 0);
    }
  }

  synchronized void moved(FilePath from, FilePath to) throws IOException {
    if (!steps.isEmpty() || held.hasAnythingAt(from)) {
      for (FilePath path : List.copyOf(waiting.keySet())) {
        if (path.within(from)) {
          waiting.put(path.moved(from, to), waiting.put(path, Optional.empty()));
        }
      }
      add(() -> held.moved(from, to), 0);
    }
  }

  private void add(HeldFiles.Batch step, int size) throws IOException {
    steps.add(step);
    bytes += PAGE + size;
    try {
      if (bytes > MAX_BYTES) {
        drain();
      } else if (!held.runIfFree(this::drain) && steps.size() == 1) {
        Thread.ofPlatform().daemon().name("held files").start(this::retry);
      }
    } catch (IOException e) {
      steps.pollFirst(); // reported now, so it must not block the later steps
      waiting.clear();
      throw e;
    }
  }

  private void retry() {
    while (!tryDrain()) {
      LockSupport.parkNanos(RETRY_NANOS);
    }
  }

  private synchronized boolean tryDrain() {
    try {
      return steps.isEmpty() || held.runIfFree(this::drain);
    } catch (IOException _) {
      return true; // the next write, or the end of the run, tries again and reports it
    }
  }

  /** Drains the queue, and waits for the user's command to release its lock if need be. */
  synchronized void drain() throws IOException {
    while (!steps.isEmpty()) {
      steps.getFirst().run();
      steps.removeFirst();
    }
    waiting.clear();
    bytes = 0;
  }
}
