package dev.berm.core.linux;

import dev.berm.core.os.Fd;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Mounts for the mount helper to make in order, sent in batches to spare round trips. */
public final class MountBatch {
  private static final int MAX_AT_ONCE = 256;

  private record MountOp(Consumer<IOException> onFailure, List<Object> words) {}

  private final ControlChannel mountHelper;
  private final List<Fd> base;
  private final List<MountOp> waiting = new ArrayList<>();

  /** Paths count from the folder in {@code base}, or from the sandbox's root if that is empty. */
  public MountBatch(ControlChannel mountHelper, List<Fd> base) {
    this.base = base;
    this.mountHelper = mountHelper;
  }

  /** If the operation fails, no later one runs until {@code onFailure} has returned. */
  public void add(Consumer<IOException> onFailure, Object... words) {
    for (Object word : words) {
      if (word.toString().indexOf(0)
          >= 0) { // the mount helper would read the rest as further steps
        onFailure.accept(new IOException("its content holds a NUL character"));
        return;
      }
    }
    waiting.add(new MountOp(onFailure, List.of(words)));
  }

  /**
   * Runs the operations that were added. It throws IOException only if the mount helper cannot be
   * reached.
   */
  public void run() throws IOException {
    for (int next = 0; next < waiting.size(); ) {
      int end = Math.min(next + MAX_AT_ONCE, waiting.size());
      List<Object> request = new ArrayList<>(List.of("steps"));
      for (MountOp step : waiting.subList(next, end)) {
        request.add(step.words.size());
        request.addAll(step.words);
      }
      mountHelper.send(base, request.toArray());
      next += mountHelper.reply().value();
      if (next < end) {
        waiting.get(next++).onFailure.accept(failure());
      }
    }
    waiting.clear();
  }

  private IOException failure() {
    try {
      mountHelper.reply();
      return new IOException("berm-init does not match this Berm");
    } catch (IOException e) {
      return e;
    }
  }
}
