package dev.berm.core.linux;

import dev.berm.core.os.FilePath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Has the mount helper change the view, and the second view that a guest's file server reads. */
final class NamespaceMounts implements LiveMounts {
  private final ControlChannel mountHelper;
  private final List<FilePath> shared;

  /** Whoever asks the mount helper while the sandbox runs holds its channel's monitor. */
  NamespaceMounts(ControlChannel mountHelper, List<FilePath> shared) {
    this.mountHelper = mountHelper;
    this.shared = shared;
  }

  @Override
  public void mask(FilePath path, boolean blank) throws IOException {
    change("remask", path, blank ? "empty" : "denied");
  }

  @Override
  public void maskWithFiller(FilePath path, long size, boolean executable) throws IOException {
    change("stand-in", path, size, executable ? 0555 : 0444);
  }

  @Override
  public void protect(FilePath path) throws IOException {
    change("protect", path);
  }

  @Override
  public void bind(FilePath hostSource, FilePath path, boolean writable) throws IOException {
    change("bind", path, hostSource, writable ? "rw" : "ro");
  }

  @Override
  public void unmount(FilePath path) throws IOException {
    change("unmount", path);
  }

  @Override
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
