package dev.berm.policy.agent;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.locks.LockSupport;

/** The locks under which a login is refreshed: Berm's own, and those of the agent outside. */
final class LoginLocks {
  private static final long TIMEOUT_MILLIS = 70_000;

  /** Claude Code touches its lock while it holds it, so an older one is a dead process's. */
  private static final long STALE_MILLIS = 60_000;

  private static final long TOUCH_MILLIS = 2_000;

  private LoginLocks() {}

  static Closeable forRefresh(String agent, FilePath folder) throws IOException {
    Closeable runs = onFolder(folder);
    if (!agent.equals(AgentLayout.CLAUDE.name())) {
      return runs;
    }
    try {
      Closeable claudes = mkdirLock(folder.child(".oauth_refresh.lock"));
      return () -> {
        try (runs) {
          claudes.close();
        }
      };
    } catch (IOException e) {
      runs.close();
      throw e;
    }
  }

  static Closeable forWriting(String agent, FilePath folder) throws IOException {
    if (agent.equals(AgentLayout.CLAUDE.name())) {
      return mkdirLock(folder.child(".storage-write.lock"));
    }
    FilePath codexs = folder.child("auth.lock");
    return agent.equals(AgentLayout.CODEX.name())
        ? flock(NoFollowFiles.openForAppending(codexs), codexs)
        : () -> {};
  }

  static Closeable onFolder(FilePath folder) throws IOException {
    return flock(NoFollowFiles.open(folder), folder);
  }

  private static Closeable flock(Fd lock, FilePath path) throws IOException {
    try {
      await(path, lock::tryLock);
      return lock::close;
    } catch (IOException e) {
      lock.close();
      throw e;
    }
  }

  private static Closeable mkdirLock(FilePath lock) throws IOException {
    await(lock, () -> tryMkdir(lock));
    Timer toucher = new Timer(true);
    toucher.schedule(
        new TimerTask() {
          @Override
          public void run() {
            var _ = lock.nio().toFile().setLastModified(System.currentTimeMillis());
          }
        },
        TOUCH_MILLIS,
        TOUCH_MILLIS);
    return () -> {
      toucher.cancel();
      Files.deleteIfExists(lock.nio());
    };
  }

  private static boolean tryMkdir(FilePath lock) throws IOException {
    try {
      Files.createDirectory(lock.nio());
      return true;
    } catch (FileAlreadyExistsException e) {
      long stale = System.currentTimeMillis() - STALE_MILLIS;
      if (Stat.of(lock).filter(stat -> stat.modified() / 1_000_000 < stale).isPresent()) {
        Files.deleteIfExists(lock.nio());
      }
      return false;
    }
  }

  private interface Attempt {
    boolean succeeds() throws IOException;
  }

  private static void await(FilePath lock, Attempt attempt) throws IOException {
    for (long end = System.currentTimeMillis() + TIMEOUT_MILLIS; !attempt.succeeds(); ) {
      if (System.currentTimeMillis() > end) {
        throw new IOException("another program keeps " + lock + " locked; resume or end it");
      }
      LockSupport.parkNanos(20_000_000L);
    }
  }
}
