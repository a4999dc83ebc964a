package dev.berm.server;

import dev.berm.state.Json;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/**
 * The changes in one folder of a sandbox, which a thread reads ahead of the client. Once that has
 * read its fill, inotify's queue holds the rest. If that overflows too, the watch ends with an
 * error.
 */
public final class DirectoryWatch implements AutoCloseable {
  private static final int MAX_CHARACTERS = 256 << 10;

  /** What a change costs beside its name. */
  private static final int OVERHEAD = 32;

  private record Change(String kind, String name) {
    int size() {
      return OVERHEAD + kind.length() + name.length();
    }
  }

  private final FileCalls.Call call;
  private final Deque<Change> changes = new ArrayDeque<>();
  private int characters;
  private boolean ended;

  /** The call's words alternate between the kind of a change and a file name. */
  DirectoryWatch(FileCalls.Call call) {
    this.call = call;
    Thread.ofPlatform().daemon().name("berm-watch").stackSize(256 << 10).start(this::read);
  }

  private void read() {
    try {
      for (Optional<String> kind = call.word(); kind.isPresent(); kind = call.word()) {
        add(new Change(kind.get(), call.word().orElse("")));
      }
    } catch (IOException | InterruptedException _) {
      // call.finish() reports the cause.
    }
    end();
  }

  private synchronized void add(Change change) throws InterruptedException {
    while (characters > MAX_CHARACTERS && !ended) {
      wait();
    }
    if (!ended) {
      changes.add(change);
      characters += change.size();
      notifyAll();
    }
  }

  private synchronized void end() {
    ended = true;
    notifyAll();
  }

  /**
   * The changes since the last call, in E2B's form. It waits so long for the first. Once the watch
   * has ended and no change is left, it throws the cause.
   */
  public List<Map<String, Object>> take(Duration patience)
      throws IOException, InterruptedException {
    synchronized (this) {
      long deadline = System.nanoTime() + patience.toNanos();
      while (changes.isEmpty() && !ended && deadline - System.nanoTime() > 0) {
        TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
      }
      if (!changes.isEmpty() || !ended) {
        List<Map<String, Object>> taken =
            changes.stream()
                .map(
                    change -> Json.object("type", "EVENT_TYPE_" + change.kind, "name", change.name))
                .toList();
        changes.clear();
        characters = 0;
        notifyAll();
        return taken;
      }
    }
    call.finish();
    throw new HttpError(404, "the watch has ended; start another");
  }

  @Override
  public void close() {
    end();
    call.close();
  }
}
