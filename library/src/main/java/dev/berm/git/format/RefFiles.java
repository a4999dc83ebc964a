package dev.berm.git.format;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import java.util.List;
import java.util.Optional;

/** The names of the files in which a git folder stores refs, and the syntax of a loose ref. */
public final class RefFiles {
  public static final String HEAD = "HEAD";

  public static final String STASH = "refs/stash";
  public static final String PACKED = "packed-refs";
  public static final String LOGS = "logs/";
  public static final String TABLES = "reftable/";
  public static final String TABLE_LIST = "reftable/tables.list";

  /** Starts the value of a ref that names another. */
  public static final String SYMBOLIC = "ref: ";

  /** The top-level entries of a git folder that hold its refs and reflogs. */
  public static final List<String> TOPS = List.of(HEAD, "refs", PACKED, "logs", "reftable");

  static final int MAX_NAME = 2048;
  static final int MAX_LOOSE = 4096;
  static final int MAX_FILE = 64 << 20;

  private RefFiles() {}

  /** Whether a path, as seen from a git folder, is or lies in one of {@link #TOPS}. */
  public static boolean isStorage(String path) {
    int slash = path.indexOf('/');
    return TOPS.contains(slash < 0 ? path : path.substring(0, slash)) && !path.endsWith(".lock");
  }

  /** Whether a path, relative to a git folder, is that of a loose ref. */
  public static boolean isLoose(String path) {
    return path.equals(HEAD) || (path.startsWith("refs/") && isName(path));
  }

  /** By the rules of git check-ref-format, which also keep a name inside the git folder. */
  public static boolean isName(String name) {
    if (!name.startsWith("refs/")) {
      return name.matches("([A-Z_-]*_)?HEAD|AUTO_MERGE|BISECT_EXPECTED_REV|MERGE_AUTOSTASH")
          || name.matches("NOTES_MERGE_(PARTIAL|REF)");
    }
    for (int i = 0; i < name.length(); i++) {
      char c = name.charAt(i);
      if (c <= ' ' || c == 0x7f || "~^:?*[\\".indexOf(c) >= 0) {
        return false;
      }
    }
    return name.length() <= MAX_NAME
        && !name.contains("..")
        && !name.contains("@{")
        && !name.contains("//")
        && !name.contains("/.")
        && !name.contains(".lock/")
        && !name.endsWith(".lock")
        && !name.endsWith("/")
        && !name.endsWith(".");
  }

  /** What a loose ref's content says, or nothing if it is damaged. */
  public static Optional<String> value(byte[] content) {
    String text = content.length > MAX_LOOSE ? "" : OsText.decode(content).stripTrailing();
    if (text.startsWith("ref:")) {
      String target = text.substring("ref:".length()).strip();
      // A reftable repository has a dummy HEAD file that points to refs/heads/.invalid.
      return isName(target) || target.equals("refs/heads/.invalid")
          ? Optional.of(SYMBOLIC + target)
          : Optional.empty();
    }
    return Optional.of(text).filter(GitObjects::isId);
  }

  /** What a loose ref's file says, or nothing if it is missing, damaged or no regular file. */
  public static Optional<String> value(FilePath file) {
    return Stat.is(file, Stat.Kind.FILE)
        ? value(NoFollowFiles.readIfPossible(file, MAX_LOOSE))
        : Optional.empty();
  }

  /** The name of the ref that a value points to, if it is symbolic. */
  public static Optional<String> target(String value) {
    return value.startsWith(SYMBOLIC)
        ? Optional.of(value.substring(SYMBOLIC.length()))
        : Optional.empty();
  }

  /**
   * The git folder whose ref storage contains a path. The outermost one wins, since
   * refs/remotes/NAME and logs can look like git folders themselves.
   */
  public static Optional<FilePath> owner(FilePath path) {
    FilePath folder = FilePath.ROOT;
    for (String name : path.names()) {
      if (TOPS.contains(name) && isGitFolder(folder)) {
        return Optional.of(folder).filter(git -> isStorage(path.relativeTo(git)));
      }
      folder = folder.child(name);
    }
    return Optional.empty();
  }

  /** A loose test, so that it also holds while the git folder is being made or removed. */
  public static boolean isGitFolder(FilePath folder) {
    return folder.name().equals(".git")
        || Stat.is(folder.child("commondir"), Stat.Kind.FILE)
        || (Stat.is(folder.child(HEAD), Stat.Kind.FILE)
            ? Stat.is(folder.child("objects"), Stat.Kind.FOLDER)
                || Stat.is(folder.child("config"), Stat.Kind.FILE)
            : Stat.is(folder.child("config"), Stat.Kind.FILE)
                && Stat.is(folder.child("refs"), Stat.Kind.FOLDER)
                && folder.names().contains("modules"));
  }

  /** The git folder that holds the objects and branches: a linked work tree's is two folders up. */
  public static FilePath commonFolder(FilePath gitFolder) {
    return gitFolder.parent().name().equals("worktrees")
            && Stat.exists(gitFolder.child("commondir"))
        ? gitFolder.parent().parent()
        : gitFolder;
  }
}
