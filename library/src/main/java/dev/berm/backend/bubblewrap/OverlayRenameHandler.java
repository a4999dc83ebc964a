package dev.berm.backend.bubblewrap;

import dev.berm.backend.SyscallInterceptor;
import dev.berm.core.linux.Cgroups;
import dev.berm.core.linux.ControlChannel;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.os.PathArgument;
import dev.berm.os.SeccompNotification;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Makes renaming a folder work on an overlay, which answers EXDEV for one of its lower layer. The
 * call waits while a process inside rebuilds the folder in the upper layer, and then goes on. So
 * Berm renames nothing for the caller, and a call that a signal restarts still happens once.
 *
 * <p>Berm must not do the rebuilding itself: outside the sandbox's mount namespace, the kernel
 * would let it move the mount points that hide and protect files.
 */
public final class OverlayRenameHandler implements SyscallInterceptor.Handler {
  private static final int EXCHANGE = 2;
  private static final int AT_ONCE = 16;
  private static final int MAX_QUEUED = 1024;

  private final ControlChannel init;
  private final Cgroups cgroups;
  private final SyscallInterceptor interceptor;
  private final Queue<Rename> queued = new ArrayDeque<>();
  private int workers;

  /** As in rename_check.h. */
  private static final int ONE_FILE = 1 << 30;

  private record Rename(
      SeccompNotification call,
      PathArgument from,
      PathArgument to,
      int flags,
      Optional<Runnable> afterwards) {}

  public OverlayRenameHandler(
      ControlChannel init, Cgroups cgroups, SyscallInterceptor interceptor) {
    this.interceptor = interceptor;
    this.init = init;
    this.cgroups = cgroups;
  }

  @Override
  public Set<String> calls() {
    return Set.of("rename", "renameat", "renameat2");
  }

  @Override
  public boolean takes(String name, SeccompNotification call) {
    boolean at = !name.equals("rename");
    int flags = name.equals("renameat2") ? (int) call.argument(4) : 0;
    try {
      PathArgument from = at ? PathArgument.readAt(call, 1) : PathArgument.read(call, 0);
      boolean folder = from.mayBeOverlayFolder();
      if (!folder && flags != EXCHANGE) {
        return false;
      }
      PathArgument to = at ? PathArgument.readAt(call, 3) : PathArgument.read(call, 1);
      return (folder || to.mayBeOverlayFolder())
          && enqueue(new Rename(call, from, to, flags & ~ONE_FILE, Optional.empty()));
    } catch (Errno e) {
      return false; // the kernel finds the same fault, and names it
    }
  }

  /** Takes another call, which goes on once a file has been copied up and an action has run. */
  boolean copyUpFirst(PathArgument file, Runnable afterwards) {
    return enqueue(new Rename(file.call(), file, file, ONE_FILE, Optional.of(afterwards)));
  }

  /** Bounded, because a caller that is killed leaves its rename behind. */
  private synchronized boolean enqueue(Rename rename) {
    if (queued.size() == MAX_QUEUED && !queued.removeIf(old -> !old.call.isWaiting())) {
      return false;
    }
    queued.add(rename);
    if (workers < AT_ONCE) {
      workers++;
      Thread.ofPlatform().daemon().start(this::work);
    }
    return true;
  }

  private synchronized @Nullable Rename next() {
    workers -= queued.isEmpty() ? 1 : 0;
    return queued.poll();
  }

  private void work() {
    for (Rename rename = next(); rename != null; rename = next()) {
      int error = makeMovable(rename);
      if (error == 0) {
        rename.afterwards.ifPresent(Runnable::run);
        interceptor.pass(rename.call);
      } else {
        rename.call.fail(error);
      }
    }
  }

  /** Returns 0 if the call should go on. */
  private int makeMovable(Rename rename) {
    try (Fd from = rename.from.openBase();
        Fd to = rename.to.openBase();
        Fd.Pair result = Fd.pipe()) {
      List<Fd> fds = new ArrayList<>(List.of(result.second(), from, to));
      fds.addAll(cgroups.procsFiles());
      long flags = Integer.toUnsignedLong(rename.flags);
      init.send(fds, "copy-up", rename.from.text(), rename.to.text(), flags);
      result.second().close();
      byte[] error = result.first().readUpTo(1);
      return error.length == 0 ? Errno.EIO : Byte.toUnsignedInt(error[0]);
    } catch (Errno e) {
      return 0; // a bad descriptor, or the caller has gone
    }
  }
}
