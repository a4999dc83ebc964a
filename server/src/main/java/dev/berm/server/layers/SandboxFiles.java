package dev.berm.server.layers;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.backend.qemu.Qemu;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.server.HttpError;
import dev.berm.session.exec.LiveSandbox;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.regex.Pattern;

/** A running sandbox's own files, and the layers that it has started from and saved to. */
public final class SandboxFiles {
  /** Each layer slows a lookup. From this many on, a save merges them if there is room. */
  private static final int MERGE_AT = 16;

  /** The names of an overlay's lower layers must fit in 255 bytes. */
  private static final int MAX_LAYERS = 48;

  private static final long TOLERATED_WASTE = 16 << 20;

  /** In /proc/PID/stat. A command can take that name, but its parent is a reaper, and not init. */
  private static final Pattern INIT_OR_REAPER =
      Pattern.compile("\\d+ \\(berm-init\\) . [01] [^)]*$");

  private final LayerStore store;
  private final LiveSandbox live;
  private final ArchiveAccess access;
  private final Optional<LayerStack> base;
  private final Set<Root> mounted;
  private final Optional<HomeQuota> homeQuota;
  private Optional<LayerStack> last;

  /** The count of calls at which no process was left and the files were those of {@link #last}. */
  private OptionalLong savedAt;

  private boolean released;

  SandboxFiles(
      LayerStore store,
      LiveSandbox live,
      Optional<LayerStack> from,
      Set<Root> mounted,
      Optional<HomeQuota> homeQuota) {
    this.store = store;
    this.live = live;
    this.access = new ArchiveAccess(live);
    this.base = mounted.isEmpty() ? Optional.empty() : from;
    this.mounted = mounted;
    this.homeQuota = homeQuota;
    last = from;
    savedAt = live.finishedCalls();
    base.ifPresent(store::retain);
    last.ifPresent(store::retain);
  }

  public static boolean isSupported(LiveSandbox live) {
    return !(live.session().resolved().backend() instanceof Qemu)
        && Root.HOME.pathIn(live.session().plan()).isPresent();
  }

  static void requireSupport(LiveSandbox live) {
    Backend backend = live.session().resolved().backend();
    if (!isSupported(live)) {
      throw HttpError.unsupported(
          "saving a sandbox's files with the " + backend.name() + " backend");
    }
  }

  /** The part of the home's quota that its mounted layers take. */
  public long savedHomeBytes() {
    return homeQuota.map(HomeQuota::countNow).orElse(0L);
  }

  /** Gives the home back the space of the saved files that were removed from it. */
  public void refreshQuota() {
    homeQuota.ifPresent(HomeQuota::refresh);
  }

  /**
   * Returns a stack that is on the disk, and retained for the caller. It is the last one if no file
   * has changed. A failure leaves nothing behind.
   *
   * @param forFork whether only a start will use it, which checks the layers itself
   */
  public synchronized LayerStack save(long mostNewBytes, boolean forFork) {
    if (released) {
      throw HttpError.gone();
    }
    requireSupport(live);
    try {
      OptionalLong calls = live.finishedCalls();
      boolean unchanged = last.isPresent() && calls.isPresent() && calls.equals(savedAt);
      if (!unchanged || !forFork) {
        OptionalLong needed = verifyLast();
        if (!unchanged || needed.isEmpty()) {
          boolean idle = calls.isPresent() && hasNoProcess();
          write(needed, mostNewBytes).ifPresent(this::replaceLast);
          savedAt = idle ? calls : OptionalLong.empty();
        }
      }
      store.retain(last.orElseThrow());
      return last.orElseThrow();
    } catch (IOException e) {
      throw explain(e);
    }
  }

  /** The space that the last save's files need. Empty if there is none, or it is damaged. */
  private OptionalLong verifyLast() {
    List<LayerFolder> stack = store.folders(last);
    try {
      return RootSummary.of(stack).isEmpty()
          ? OptionalLong.empty()
          : OptionalLong.of(new StackContents(stack).verify());
    } catch (DamagedLayerException _) {
      return OptionalLong.empty(); // the sandbox may still have every file
    }
  }

  /** Whether only Berm's own processes are left, which write nothing by themselves. */
  private boolean hasNoProcess() {
    if (!access.isFromOutside()) {
      return false;
    }
    try (Fd proc = access.mounts().open(FilePath.of("/proc"));
        DirectoryStream<Path> processes =
            Files.newDirectoryStream(Path.of("/proc/self/fd/" + proc.number()), "[0-9]*")) {
      for (Path process : processes) {
        if (!INIT_OR_REAPER.matcher(Files.readString(process.resolve("stat"))).lookingAt()) {
          return false;
        }
      }
      return true;
    } catch (IOException | DirectoryIteratorException _) {
      return false; // a process has just ended, and may have left a child
    }
  }

  private Optional<LayerStack> write(OptionalLong needed, long mostBytes) throws IOException {
    if (needed.isEmpty()) {
      return writeLayer(Optional.empty(), false, mostBytes);
    }
    int layers = last.orElseThrow().layers().size();
    long stored = LayerStack.bytes(List.of(last.orElseThrow()));
    if (layers >= MERGE_AT || stored > 2 * needed.getAsLong() + TOLERATED_WASTE) {
      try {
        return writeLayer(last, false, mostBytes);
      } catch (IOException e) {
        if (layers >= MAX_LAYERS
            || !(e instanceof LayerBuilder.TooLargeException || isDiskFull(e))) {
          throw e;
        }
      }
    }
    return writeLayer(last, true, mostBytes);
  }

  private Optional<LayerStack> writeLayer(
      Optional<LayerStack> previous, boolean onPrevious, long mostBytes) throws IOException {
    List<LayerFolder> lower = store.folders(base);
    List<LayerFolder> saved = store.folders(previous);
    return store.add(
        onPrevious ? previous.orElseThrow() : new LayerStack(List.of()),
        layer -> {
          // A stack has trees in all its layers or in none.
          boolean withTree =
              onPrevious ? hasTrees(saved) : access.isFromOutside() && store.holdsTrees(layer);
          LayerBuilder.Sources sources =
              new LayerBuilder.Sources(lower, saved, onPrevious, withTree);
          return access.pack(archive -> {
            try (Fd manifest = NoFollowFiles.create(layer.manifest());
                Fd data = NoFollowFiles.create(layer.data());
                Fd times = NoFollowFiles.create(layer.folderTimes());
                LayerBuilder builder =
                    new LayerBuilder(layer, manifest, data, times, sources, archive, mostBytes)) {
              UpperMerge.run(archive, lower, mounted, builder);
              return builder.finish();
            }
          });
        });
  }

  private static boolean hasTrees(List<LayerFolder> stack) throws DamagedLayerException {
    return RootSummary.of(stack).values().stream().anyMatch(root -> root.top.inTree());
  }

  private void replaceLast(LayerStack saved) {
    last.ifPresent(store::release);
    last = Optional.of(saved);
  }

  private static boolean isDiskFull(IOException failure) {
    return failure instanceof Errno errno
        && (errno.number() == Errno.ENOSPC || errno.number() == Errno.EDQUOT);
  }

  private HttpError explain(IOException failure) {
    String action = "cannot save the sandbox's files: ";
    if (failure instanceof DamagedLayerException damage) {
      return Restore.damaged(damage);
    } else if (failure instanceof LayerBuilder.TooLargeException) {
      return new HttpError(413, action + "they are larger than the storage that is left");
    } else if (isDiskFull(failure)) {
      return new HttpError(
          507, action + "the server's disk is full; delete snapshots or paused sandboxes");
    }
    return live.whyEnded().isPresent()
        ? HttpError.gone()
        : new HttpError(500, action + BermException.reason(failure));
  }

  /** Call it before the sandbox is ended. */
  public void stopWatching() {
    homeQuota.ifPresent(HomeQuota::close);
  }

  /**
   * Call it once the sandbox has ended, since an overlay's layers must not go while it is in use.
   */
  public synchronized void release() {
    if (!released) {
      released = true;
      base.ifPresent(store::release);
      last.ifPresent(store::release);
    }
  }
}
