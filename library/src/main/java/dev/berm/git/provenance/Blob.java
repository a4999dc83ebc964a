package dev.berm.git.provenance;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.ObjectFormat;
import dev.berm.git.format.StagedFiles;
import dev.berm.git.format.TreeEntry;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A file as git would store it: its bytes, or a link's target. Nobody may change the array. */
@SuppressWarnings("ArrayRecordComponent") // equals compares the bytes
public record Blob(Kind kind, byte[] content) {
  /** The size limit of {@link #read}. */
  static final int MAX_SIZE = 64 << 20;

  /** The three modes that git gives a blob. */
  public enum Kind {
    FILE,
    EXECUTABLE,
    LINK;

    /** That of a regular file with these permission bits. */
    public static Kind ofFile(int mode) {
      return (mode & 0100) == 0 ? FILE : EXECUTABLE;
    }
  }

  /** The file or link at a real path. Empty if there is none, or it is unreadable or too large. */
  public static Optional<Blob> read(FilePath path) {
    Optional<Stat> stat = Stat.of(path);
    if (stat.isEmpty() || stat.get().kind() != Stat.Kind.FILE) {
      return NoFollowFiles.readLink(path).map(target -> new Blob(Kind.LINK, OsText.encode(target)));
    }
    Kind kind = Kind.ofFile(stat.get().mode());
    try {
      return NoFollowFiles.read(path, MAX_SIZE).map(content -> new Blob(kind, content));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /** Whether an entry of a tree is this, or becomes this when git converts its line ends. */
  Predicate<TreeEntry> matcher() {
    Set<String> ids = ids();
    return entry -> kindOf(entry).equals(Optional.of(kind)) && ids.contains(entry.id());
  }

  static Optional<Kind> kindOf(TreeEntry entry) {
    return switch (entry.mode()) {
      case TreeEntry.FILE -> Optional.of(Kind.FILE);
      case TreeEntry.EXECUTABLE -> Optional.of(Kind.EXECUTABLE);
      case TreeEntry.LINK -> Optional.of(Kind.LINK);
      default -> Optional.empty();
    };
  }

  /** Every id that the file may have. Git converts no line endings in a link or a binary file. */
  Set<String> ids() {
    boolean isText = kind != Kind.LINK && !OsText.isBinary(content);
    byte[] converted = isText ? StagedFiles.withLineFeeds(content) : content;
    Set<String> ids = new HashSet<>();
    for (ObjectFormat format : ObjectFormat.values()) {
      ids.addAll(List.of(id(format), format.id("blob", converted)));
    }
    return ids;
  }

  public String id(ObjectFormat format) {
    return format.id("blob", content);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Blob blob && kind == blob.kind && Arrays.equals(content, blob.content);
  }

  @Override
  public int hashCode() {
    return 31 * kind.hashCode() + Arrays.hashCode(content);
  }
}
