package dev.berm.backend;

import dev.berm.core.linux.Cgroups;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Stops all processes of a live sandbox's commands: by cgroup v2 if the sandbox has one, and
 * otherwise as freezer.c says. The freezer of cgroup v1 is not used, because SIGKILL does not end
 * what it holds, which would then outlive a supervisor that is killed.
 */
public final class Freezer {
  /** Longer than init tries. */
  private static final long PATIENCE_SECONDS = 25;

  private record Attempt(String serial, CompletableFuture<Integer> errno) {}

  private final SandboxHandle handle;
  private volatile Optional<Attempt> attempt = Optional.empty();
  private long count;

  Freezer(SandboxHandle handle) {
    this.handle = handle;
  }

  /** Returns once every process has stopped. Call {@link #thaw} even after a failure. */
  public synchronized void freeze() throws IOException {
    Optional<FilePath> cgroup = handle.unifiedCgroup();
    Attempt next = new Attempt(Long.toString(++count), new CompletableFuture<>());
    attempt = Optional.of(next);
    handle.init().send(List.of(), "freeze", next.serial, cgroup.isPresent() ? "cgroup" : "trace");
    int errno =
        next.errno.completeOnTimeout(Errno.ETIMEDOUT, PATIENCE_SECONDS, TimeUnit.SECONDS).join();
    if (errno != 0) {
      throw new Errno(errno);
    }
    if (cgroup.isPresent()) {
      freeze(cgroup.get());
    }
  }

  private static void freeze(FilePath cgroup) throws Errno {
    Cgroups.write(cgroup.child("cgroup.freeze"), 1);
    long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS);
    while (!OsText.ofFile(cgroup.child("cgroup.events")).contains("frozen 1")) {
      if (end - System.nanoTime() < 0) {
        throw new Errno(Errno.ETIMEDOUT);
      }
      LockSupport.parkNanos(500_000);
    }
  }

  void report(String serial, int errno) {
    attempt
        .filter(each -> each.serial.equals(serial))
        .ifPresent(each -> each.errno.complete(errno));
  }

  void reportEnd() {
    attempt.ifPresent(each -> each.errno.complete(Errno.ESRCH));
  }

  /** For a freeze that lasts: stops the sandbox's timer. No command may start until the thaw. */
  public void hold() throws IOException {
    handle.init().send(List.of(), "hold");
  }

  public synchronized void thaw() throws IOException {
    handle.init().send(List.of(), "thaw");
    Optional<FilePath> cgroup = handle.unifiedCgroup();
    if (cgroup.isPresent()) {
      Cgroups.write(cgroup.get().child("cgroup.freeze"), 0);
    }
  }
}
