package dev.berm.changes;

import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;

/**
 * What an apply or an undo does to one path.
 *
 * @param before the kind that the host has there; UNKNOWN stands for nothing
 * @param stamp the {@link Stamp#ofContent} of what the host has there
 * @param fullStamp its {@link Stamp#of}
 * @param source where a new file or link is copied from
 * @param gitFolder the git folder that holds the path, or the root
 * @param forced whether the host had changed the path too
 */
record Step(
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

  static final Rows.Format<Step> FORMAT = new Rows.Format<>(Step::write, Step::read);

  static Step of(Change change, Optional<Stat> host) {
    return new Step(
        change.path(),
        host.map(Stat::kind).orElse(NOTHING),
        host.map(Stat::mode).orElse(0),
        host.map(Stamp::ofContent).orElse(""),
        Stamp.of(host),
        change.after().map(Version::kind).orElse(NOTHING),
        change.after().map(Version::mode).orElse(0),
        change.after().map(Version::content).orElse(FilePath.ROOT),
        change.gitFolder().orElse(FilePath.ROOT),
        change.conflict());
  }

  /** Changes nothing in the end, but opens a read-only folder meanwhile. */
  static Step through(FilePath folder, int mode) {
    return new Step(
        folder,
        Stat.Kind.FOLDER,
        mode,
        "",
        "",
        Stat.Kind.FOLDER,
        mode,
        FilePath.ROOT,
        FilePath.ROOT,
        false);
  }

  /** Makes a folder that is missing on the way to a change. */
  static Step making(FilePath folder) {
    return new Step(
        folder,
        NOTHING,
        0,
        "",
        Stamp.ABSENT,
        Stat.Kind.FOLDER,
        0755,
        FilePath.ROOT,
        FilePath.ROOT,
        false);
  }

  static Step read(Iterator<String> fields) {
    return new Step(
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
    out.append(path).append(Rows.END).append(before.name()).append(Rows.END);
    out.append(beforeMode).append(Rows.END).append(stamp).append(Rows.END);
    out.append(fullStamp).append(Rows.END).append(after.name()).append(Rows.END);
    out.append(afterMode).append(Rows.END).append(source).append(Rows.END);
    out.append(gitFolder).append(Rows.END).append(forced).append(Rows.END);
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
    return hadFolder()
        && getsFolder()
        && source.withinAny(stores)
        && Stat.is(source, Stat.Kind.FOLDER);
  }

  boolean getsFolder() {
    return after == Stat.Kind.FOLDER;
  }

  /** Whether the host has a file, a link or anything else but a folder there. */
  boolean hadFile() {
    return before != NOTHING && !hadFolder();
  }

  boolean getsFile() {
    return after != NOTHING && !getsFolder();
  }
}
