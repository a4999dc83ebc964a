package dev.berm.server;

import dev.berm.os.Tokens;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;

/** A sandbox's watches that outlive their request, and whose client asks for the changes. */
public final class PolledWatchers {
  private static final int MAX_WATCHERS = 32;

  private final Map<String, DirectoryWatch> watchers = new ConcurrentHashMap<>();
  private final Semaphore room = new Semaphore(MAX_WATCHERS);

  /** Returns the new watcher's id. */
  public String create(FileCalls files, String path, boolean recursive) throws IOException {
    if (!room.tryAcquire()) {
      throw new HttpError(429, "this sandbox has " + MAX_WATCHERS + " watchers already; stop one");
    }
    try {
      String id = Tokens.make(24);
      watchers.put(id, files.watch(path, recursive));
      return id;
    } catch (IOException | RuntimeException e) {
      room.release();
      throw e;
    }
  }

  public DirectoryWatch find(String id) {
    return Optional.ofNullable(watchers.get(id))
        .orElseThrow(() -> new HttpError(404, "this sandbox has no such watcher; start another"));
  }

  public void remove(String id) {
    find(id).close();
    if (watchers.remove(id) != null) {
      room.release();
    }
  }

  /** Lets the reading threads end. */
  void close() {
    watchers.values().forEach(DirectoryWatch::close);
  }
}
