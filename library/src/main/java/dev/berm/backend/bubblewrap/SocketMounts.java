package dev.berm.backend.bubblewrap;

import dev.berm.core.linux.Landlock;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.network.HostSocket;
import dev.berm.network.SocketPlacement;
import dev.berm.os.Threads;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/**
 * Mounts a relay in {@link Landlock#RELAYS}, where Landlock allows a socket that was bound outside,
 * and a symbolic link to it on the granted socket's path.
 */
record SocketMounts(Plan plan, LiveMounts mounts) implements SocketPlacement {
  private static final FilePath BERM = FilePath.of("/.berm");
  private static final FilePath RUN = FilePath.of("/run");
  private static final FilePath VAR_RUN = FilePath.of("/var/run");
  private static final long RECHECK_NANOS = 20_000_000;

  @Override
  public Runnable place(HostSocket socket, FilePath relay) throws IOException {
    FilePath path = socket.path();
    FilePath inside = Landlock.RELAYS.child(relay.name());
    String link = relay.name() + ".link";
    makeMountPoint(inside, "file", "");
    mounts.bind(relay, inside, false);
    makeMountPoint(BERM.child(link), "link", inside.toString());
    if (socket.exists() || !socket.isInGrant()) {
      cover(path, link);
    }
    // Clients have one of these names built in, and /var/run is a link that the sandbox lacks.
    tryCover(socket.named(), link);
    if (path.within(RUN)) {
      tryCover(path.moved(RUN, VAR_RUN), link);
    }
    Thread upkeep = Thread.ofPlatform().daemon().start(() -> keepCovered(socket, link));
    return () -> {
      upkeep.interrupt();
      Threads.awaitEnd(upkeep);
    };
  }

  private void cover(FilePath path, String link) throws IOException {
    try {
      mounts.run(List.of(), "bind-link", path, link);
    } catch (Errno e) {
      if (e.number() != Errno.ENOENT
          || holderOf(path).filter(it -> it.kind().showsHost()).isPresent()) {
        throw e;
      }
      makeMountPoint(path, "file", "");
      mounts.run(List.of(), "bind-link", path, link);
    }
  }

  private Optional<Mount> holderOf(FilePath path) {
    return plan.mountHolding(path.parent());
  }

  private void makeMountPoint(FilePath path, String kind, String target) throws IOException {
    FilePath holder = holderOf(path).map(Mount::path).orElse(FilePath.ROOT);
    try (Fd mount = mounts.open(holder)) {
      mounts.ask(List.of(mount), "mount-point", path.relativeTo(holder), kind, target);
    }
  }

  /**
   * Where the sandbox sees the server's own folder, the link is mounted on the server's socket. The
   * kernel detaches it when a restarting server unlinks that. The folder may be made anew too, or
   * granted later, so inotify would not do.
   */
  private void keepCovered(HostSocket socket, String link) {
    Optional<Stat> covered = Optional.empty();
    while (!Thread.currentThread().isInterrupted()) {
      boolean shown = socket.isInGrant();
      Optional<Stat> now =
          shown
              ? Stat.of(socket.path()).filter(stat -> stat.kind() == Stat.Kind.SOCKET)
              : Optional.empty();
      if (!now.equals(covered) && (now.isPresent() || !shown)) {
        tryCover(socket.path(), link);
      }
      covered = now;
      LockSupport.parkNanos(RECHECK_NANOS);
    }
  }

  private void tryCover(FilePath path, String link) {
    try {
      cover(path, link);
    } catch (IOException _) {
      // The socket is gone again, or an alias passes a link inside, which leads to the real path.
    }
  }
}
