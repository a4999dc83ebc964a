package dev.berm.core.plan;

import dev.berm.core.os.FilePath;
import dev.berm.core.rules.RuleSource;
import java.util.Optional;

/**
 * One step in building the sandbox's file system.
 *
 * @param source the path behind a private, own-file or socket mount, a generated file's content, a
 *     link's target, or the size of a tmpfs that has its own
 * @param parent the mount that this one is in, or nothing for the empty root
 */
public record Mount(
    Kind kind, FilePath path, String source, RuleSource rule, Optional<Mount> parent) {
  /** What appears at the path. */
  public enum Kind {
    READ("read"),
    WRITE("write"),
    /** A package cache under an overlay whose upper directory the project keeps. */
    CACHE_OVERLAY("layer"),
    /** A lasting folder of the project's own. */
    PRIVATE("private"),
    /** A tmpfs. */
    TEMPORARY("temporary"),
    GENERATED("generated"),
    /** A read-only bind of a file that Berm made, or of a part of a root folder. */
    OWN_FILE("supplied"),
    /** A socket on which Berm listens. */
    SOCKET("socket"),
    LINK("link"),
    /** A file or folder that cannot be opened. */
    HIDE("hide"),
    /** An empty file, or the source if there is one: the file without its secrets. */
    EMPTY_FILE("blank"),
    /** A read-only tmpfs that hides a folder, and holds the mount points of the grants in it. */
    EMPTY_DIR("veil");

    private final String word;

    Kind(String word) {
      this.word = word;
    }

    public boolean showsHost() {
      return this == READ || this == WRITE || this == CACHE_OVERLAY;
    }

    public boolean isWritable() {
      return this == WRITE || this == CACHE_OVERLAY || this == PRIVATE || this == TEMPORARY;
    }

    /** The word in the JSON of a plan. */
    @Override
    public String toString() {
      return word;
    }
  }

  /** A mount of something that Berm supplies. The planner finds its parent. */
  public static Mount own(Kind kind, FilePath path, Object source, String reason) {
    return new Mount(kind, path, source.toString(), RuleSource.builtIn(reason), Optional.empty());
  }

  /** Whether the mount point has to be made. None is ever made in the project. */
  public boolean needsMountPoint() {
    return kind == Kind.PRIVATE || parent.isEmpty() || !parent.get().kind.showsHost();
  }
}
