package dev.berm.core.linux;

import dev.berm.core.os.FilePath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Changes the mounts of a running sandbox, and of the second view that a guest's file server reads.
 * It follows no link, and any thread may call it.
 */
public final class LiveMounts {
  private final ControlChannel mountHelper;
  private final List<FilePath> shared;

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
    change("remask", path, blank ? "empty" : "denied");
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
    run("append", generated, text);
  }

  private void change(String step, FilePath path, Object... details) throws IOException {
    if (path.withinAny(shared)) {
      run(step, FilePath.of(Namespaces.SHARED.toString() + path), details);
    }
    run(step, path, details);
  }

  private void run(String step, FilePath path, Object... details) throws IOException {
    List<Object> words = new ArrayList<>(List.of(step, path, 0));
    words.addAll(List.of(details));
    List<IOException> failures = new ArrayList<>();
    MountBatch batch = new MountBatch(mountHelper);
    batch.add(failures::add, words.toArray());
    synchronized (mountHelper) {
      batch.run();
    }
    if (!failures.isEmpty()) {
      throw failures.getFirst();
    }
  }
}
