package dev.berm.workspace.apply;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.PagedList;
import dev.berm.workspace.overlay.PathChange;
import dev.berm.workspace.overlay.StatFingerprint;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;

/**
 * What an apply or an undo does to one path.
 *
 * @param before the kind that the host has there; UNKNOWN stands for nothing
 * @param stamp the {@link StatFingerprint#ofContent} of what the host has there
 * @param fullStamp its {@link StatFingerprint#of}
 * @param source where a new file or link is copied from
 * @param gitFolder the git folder that holds the path, or the root
 * @param forced whether the host had changed the path too
 */
record ApplyStep(
    FilePath path,
    Stat.Kind before,
    int beforeMode,
    String stamp,
    String fullStamp,
    Stat.Kind after,
    int afterMode,
    FilePath source,
    FilePath gitFolder,
    boolean forced) {
  private static final Stat.Kind NOTHING = Stat.Kind.UNKNOWN;

  static final PagedList.Format<ApplyStep> FORMAT =
      new PagedList.Format<>(ApplyStep::write, ApplyStep::read);

  static ApplyStep of(PathChange change, Optional<Stat> host) {
    return new ApplyStep(
        change.path(),
        host.map(Stat::kind).orElse(NOTHING),
        host.map(Stat::mode).orElse(0),
        host.map(StatFingerprint::ofContent).orElse(""),
        StatFingerprint.of(host),
        change.after().map(FileVersion::kind).orElse(NOTHING),
        change.after().map(FileVersion::mode).orElse(0),
        change.after().map(FileVersion::content).orElse(FilePath.ROOT),
        change.gitFolder().orElse(FilePath.ROOT),
        change.conflict());
  }

  /** Changes nothing in the end, but makes a read-only folder writable meanwhile. */
  static ApplyStep opening(FilePath folder, int mode) {
    return onFolder(folder, Stat.Kind.FOLDER, mode, "", mode);
  }

  /** Creates a missing parent folder of a change. */
  static ApplyStep making(FilePath folder) {
    return onFolder(folder, NOTHING, 0, StatFingerprint.ABSENT, 0755);
  }

  private static ApplyStep onFolder(
      FilePath path, Stat.Kind before, int was, String stamp, int mode) {
    return new ApplyStep(
        path, before, was, "", stamp, Stat.Kind.FOLDER, mode, FilePath.ROOT, FilePath.ROOT, false);
  }

  static ApplyStep read(Iterator<String> fields) {
    return new ApplyStep(
        FilePath.of(fields.next()),
        Stat.Kind.valueOf(fields.next()),
        Integer.parseInt(fields.next()),
        fields.next(),
        fields.next(),
        Stat.Kind.valueOf(fields.next()),
        Integer.parseInt(fields.next()),
        FilePath.of(fields.next()),
        FilePath.of(fields.next()),
        Boolean.parseBoolean(fields.next()));
  }

  private void write(StringBuilder out) {
    out.append(path).append(PagedList.END).append(before.name()).append(PagedList.END);
    out.append(beforeMode).append(PagedList.END).append(stamp).append(PagedList.END);
    out.append(fullStamp).append(PagedList.END).append(after.name()).append(PagedList.END);
    out.append(afterMode).append(PagedList.END).append(source).append(PagedList.END);
    out.append(gitFolder).append(PagedList.END).append(forced).append(PagedList.END);
  }

  boolean changesOnlyMode() {
    return before == after && hadFile() && source.equals(path);
  }

  boolean onlyOpens() {
    return stamp.isEmpty() && hadFolder();
  }

  boolean hadFolder() {
    return before == Stat.Kind.FOLDER;
  }

  boolean makesFolder() {
    return getsFolder() && !hadFolder();
  }

  boolean removesFolder() {
    return hadFolder() && !getsFolder();
  }

  /** Whether a folder stays, and gets the attributes of a saved one. */
  boolean restoresAttributes(List<FilePath> stores) {
    return hadFolder() && getsFolder() && source.withinAny(stores) && Stat.isFolder(source);
  }

  boolean getsFolder() {
    return after == Stat.Kind.FOLDER;
  }

  /** Whether the host has anything but a folder there. */
  boolean hadFile() {
    return before != NOTHING && !hadFolder();
  }

  boolean getsFile() {
    return after != NOTHING && !getsFolder();
  }
}
