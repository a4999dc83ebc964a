package dev.berm.core.linux;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Plan;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Changes the mounts of a running sandbox, and of the second view that a guest's file server reads.
 * It follows no link, and any thread may call it.
 */
public final class LiveMounts {
  private final ControlChannel mountHelper;
  private final List<FilePath> shared;

  /** Folders that a later mount has covered, and that processes may still have open. */
  private final Map<FilePath, Fd> covered = new HashMap<>();

  /** Whoever asks the mount helper while the sandbox runs holds its channel's monitor. */
  LiveMounts(ControlChannel mountHelper, List<FilePath> shared) {
    this.mountHelper = mountHelper;
    this.shared = shared;
  }

  /**
   * Covers a file or folder, unless it is masked already. A blank mask is an empty file; the other
   * kind cannot be opened.
   */
  public void mask(FilePath path, boolean blank) throws IOException {
    change("remask", path, blank ? Mounter.blankFor(path) : "denied");
  }

  /** Masks a file with a readable one of this size, which holds only newlines and NULs. */
  public void maskWithFiller(FilePath path, long size, boolean executable) throws IOException {
    change("stand-in", path, size, executable ? 0555 : 0444);
  }

  /** Makes a file or folder read-only, unless it is so already. The masks in it stay. */
  public void protect(FilePath path) throws IOException {
    change("protect", path);
  }

  /** Mounts a file on a file, or a folder on a folder. */
  public void bind(FilePath hostSource, FilePath path, boolean writable) throws IOException {
    change("bind", path, hostSource, writable ? "rw" : "ro");
  }

  /** Removes the topmost mount at a path. It fails with EINVAL if there is none. */
  public void unmount(FilePath path) throws IOException {
    change("unmount", path);
  }

  /** Adds text to one of the plan's generated files. */
  public void append(FilePath generated, String text) throws IOException {
    run(List.of(), "append", generated, text);
  }

  /** A file or folder inside, with O_PATH. */
  public Fd open(FilePath path) throws IOException {
    return ask(List.of(), "open", path, 0).getFirst();
  }

  /** Any request of native/mount/mounts.h or mount_points.h. */
  public List<Fd> ask(List<Fd> fds, Object... words) throws IOException {
    synchronized (mountHelper) {
      return mountHelper.ask(fds, words);
    }
  }

  /** Builds mounts beneath a folder. At the copied paths, it clones what the sandbox has now. */
  public void buildBeneath(Fd folder, Plan part, List<FilePath> copied) {
    synchronized (mountHelper) {
      new Mounter(mountHelper, List.of(folder)).buildPart(part, copied);
    }
  }

  /** Later changes also reach this covered folder, which must stay open until it is unset. */
  public void setCovered(FilePath path, Optional<Fd> folder) {
    synchronized (mountHelper) {
      covered.compute(path, (_, _) -> folder.orElse(null));
    }
  }

  private void change(String step, FilePath path, Object... details) throws IOException {
    if (path.withinAny(shared)) {
      run(List.of(), step, FilePath.of(Namespaces.SHARED.toString() + path), details);
    }
    synchronized (mountHelper) {
      for (Map.Entry<FilePath, Fd> view : covered.entrySet()) {
        FilePath top = view.getKey();
        try {
          if (path.within(top) && !path.equals(top)) {
            run(List.of(view.getValue()), step, path.moved(top, FilePath.ROOT), details);
          }
        } catch (Errno _) {
          // The visible tree has the same files, so the same error follows.
        }
      }
    }
    run(List.of(), step, path, details);
  }

  /** Any step of native/mount/mounts.h. The path counts from the folder in {@code base}, if any. */
  public void run(List<Fd> base, String step, FilePath path, Object... details) throws IOException {
    List<Object> words = new ArrayList<>(List.of(step, path, 0));
    words.addAll(List.of(details));
    List<IOException> failures = new ArrayList<>();
    MountBatch batch = new MountBatch(mountHelper, base);
    batch.add(failures::add, words.toArray());
    synchronized (mountHelper) {
      batch.run();
    }
    if (!failures.isEmpty()) {
      throw failures.getFirst();
    }
  }
}
