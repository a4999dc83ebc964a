package dev.berm.workspace.journal;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a path held between two changes. It is identified by mode, size and mtime, which an undo and
 * an apply keep, unlike its inode.
 */
final class FileState {
  static final FileState ABSENT = new FileState(new FileData(FilePath.ROOT, 0));

  /** The mode of a result that the user replaced before it was seen. */
  private static final int UNKNOWN = -1;

  /** The mode of a result that has not been logged yet. */
  private static final int PENDING = -2;

  private static final int TYPE_AND_PERMISSIONS = 0170777;

  /**
   * A file's bytes and attributes, or a folder's attributes, which outlast a rename and a change of
   * mode or time.
   */
  static final class FileData {
    /** The number of its saved version, as in a {@link LogRecord}. */
    long saved;

    /** Unique within the run, and the same each time that the log is read. */
    final int id;

    /** Whether another content has had one of its names with the same size and time. */
    boolean ambiguous;

    /** The last mtime of this content. */
    long modified;

    /** The first name, and any that they got later, at one of which an undo may have put them. */
    private final FilePath path;

    private @Nullable Set<FilePath> laterNames;

    FileData(FilePath path, int id) {
      this.id = id;
      this.path = path;
    }

    void addName(FilePath name) {
      if (laterNames == null) {
        laterNames = new LinkedHashSet<>(2);
      }
      laterNames.add(name);
    }

    boolean hasOneName() {
      return laterNames == null;
    }

    Stream<FilePath> names() {
      return Stream.concat(
          laterNames == null ? Stream.empty() : laterNames.stream(), Stream.of(path));
    }
  }

  FileData content;
  private int mode;
  private long size;
  private long modified;

  private FileState(FileData content) {
    this.content = content;
  }

  static FileState of(FileData content, LogRecord record) {
    FileState state = new FileState(content);
    state.setFrom(record);
    return state;
  }

  static FileState pending(FileData content) {
    FileState state = new FileState(content);
    state.mode = PENDING;
    return state;
  }

  void setFrom(LogRecord record) {
    mode = record.mode() == 0 ? UNKNOWN : record.mode() & TYPE_AND_PERMISSIONS;
    size = record.size();
    modified = record.modified();
    content.modified = modified;
  }

  boolean exists() {
    return mode != 0;
  }

  boolean isPending() {
    return mode == PENDING;
  }

  boolean isFolder() {
    return kind() == Stat.Kind.FOLDER;
  }

  Stat.Kind kind() {
    return mode > 0 ? Stat.Kind.of(mode >> 12) : Stat.Kind.UNKNOWN;
  }

  boolean hasContent() {
    return kind() == Stat.Kind.FILE || kind() == Stat.Kind.LINK;
  }

  int permissions() {
    return mode & 0777;
  }

  long size() {
    return size;
  }

  boolean matches(LogRecord record) {
    return mode == (record.mode() & TYPE_AND_PERMISSIONS)
        && (!hasContent() || (size == record.size() && modified == record.modified()));
  }

  /** Any file whose mtime is at most {@code horizon} passes for a pending result. */
  boolean matches(Optional<Stat> found, long horizon) {
    if (found.isEmpty()) {
      return !exists();
    }
    Stat stat = found.get();
    return isPending()
        ? stat.isFolder() || stat.modified() <= horizon
        : kind() == stat.kind()
            && permissions() == stat.permissions()
            && (!hasContent() || (size == stat.size() && modified == stat.modified()));
  }

  /** Whether a file has this state's bytes, whatever has become of its mode and time since. */
  boolean hasContentOf(Stat stat) {
    return kind() == stat.kind()
        && size == stat.size()
        && (modified == stat.modified() || content.modified == stat.modified());
  }

  /** Whether only their bytes can tell the two contents apart. */
  boolean looksLike(FileState other) {
    return hasContent()
        && kind() == other.kind()
        && content != other.content
        && size == other.size
        && (modified == other.modified
            || content.modified == other.modified
            || modified == other.content.modified);
  }

  /** Whether going from this state to another is a change, as far as the log can tell. */
  boolean differsFrom(FileState other) {
    return mode != other.mode
        || (mode < 0 && this != other)
        || ((hasContent() || content.saved > 0) && content != other.content);
  }
}
