package dev.berm.git.filter;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.IndexParser;
import dev.berm.git.format.PackIndex;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * A path in a git folder, and the one verdict on it for the write gate, review and migration.
 *
 * @param names the path relative to that folder
 * @param certain whether the folder is named .git or was a git folder at launch. Any other merely
 *     has a HEAD: git's other signs can be created by bind(2), which the gate does not see
 */
public record GitPath(FilePath folder, List<String> names, boolean certain) {
  /** Git and gitoxide test for symbolic links by creating one with such a name. */
  static final String SYMLINK_PROBE = "t\\w{6}|__file_link\\d+";

  private static final Set<String> STORES = Set.of("refs", "logs");

  /**
   * Finds the git folder that a path lies in.
   *
   * @param known the git folders at launch
   * @param hasHead tells whether a folder has, or is about to have, a HEAD
   */
  public static Optional<GitPath> of(
      FilePath path, Set<FilePath> known, Predicate<FilePath> hasHead) {
    return inCertainFolder(path, known).or(() -> inFolderWithHead(path, hasHead));
  }

  /** For a path at or beneath a folder that is known to be a git folder. */
  public static GitPath in(FilePath folder, FilePath path) {
    return in(folder, path, true);
  }

  /** The nearest .git, or else the outermost known folder. */
  private static Optional<GitPath> inCertainFolder(FilePath path, Set<FilePath> known) {
    Optional<GitPath> found = Optional.empty();
    for (FilePath at = path.parent(); !at.isRoot(); at = at.parent()) {
      if (isNamedGit(at)) {
        return Optional.of(in(at, path, true));
      }
      if (known.contains(at)) {
        found = Optional.of(in(at, path, true));
      }
    }
    // A bare repository may hold a work tree, whose files are not git's.
    return found.filter(
        git -> git.isPart() || git.names.size() == 1 || STORES.contains(git.names.getFirst()));
  }

  /** Any of several folders could be the repository, so the strictest reading holds. */
  private static Optional<GitPath> inFolderWithHead(FilePath path, Predicate<FilePath> hasHead) {
    Optional<GitPath> found = Optional.empty();
    for (FilePath at = path; !at.isRoot(); at = at.parent()) {
      if (isPart(at.name()) && hasHead.test(at.parent())) {
        GitPath outer = in(at.parent(), path, false);
        if (found.isEmpty()
            || found.get().kind() == GitPathKind.OTHER
            || outer.kind() == GitPathKind.HOOK) {
          found = Optional.of(outer);
        }
      }
    }
    return found;
  }

  public static boolean isNamedGit(FilePath path) {
    return path.name().equalsIgnoreCase(".git");
  }

  /** Whether a folder has the name of one in which files pass as {@link GitVerdict#DATA}. */
  public static boolean mayHoldData(FilePath folder) {
    return isNamedGit(folder) || isPart(folder.name()) || STORES.contains(folder.name());
  }

  public static boolean hasHead(FilePath folder) {
    Optional<Stat> head = Stat.of(folder.child("HEAD"));
    // Git cannot read a socket, and the gate does not see the bind(2) that creates one.
    return head.isPresent() && !head.get().isFolder() && head.get().kind() != Stat.Kind.SOCKET;
  }

  private static boolean isPart(String name) {
    return GitNames.WATCHED.contains(name.toLowerCase(Locale.ROOT));
  }

  private static GitPath in(FilePath folder, FilePath path, boolean certain) {
    return new GitPath(folder, OsText.split(path.relativeTo(folder), '/'), certain);
  }

  private boolean isPart() {
    return isPart(names.getFirst());
  }

  /** The names are also tried in lower case, since the file system may ignore case. */
  public GitPathKind kind() {
    GitPathKind kind = GitPathKind.of(names);
    return kind == GitPathKind.OTHER
        ? GitPathKind.of(names.stream().map(name -> name.toLowerCase(Locale.ROOT)).toList())
        : kind;
  }

  private FilePath path() {
    return folder.resolve(String.join("/", names));
  }

  /**
   * The terms for a regular file at this path. A symbolic link always needs consent.
   *
   * @param isNew tells whether the sandbox created a git folder
   */
  public GitVerdict verdict(Predicate<FilePath> isNew) {
    return switch (kind()) {
      case HOOK -> GitVerdict.CONSENT;
      case CONFIG -> GitVerdict.CONFIG;
      case COMMONDIR -> certain ? GitVerdict.BY_CONTENT : GitVerdict.CONSENT;
      case TODO -> GitVerdict.BY_CONTENT;
      case OBJECT -> verdictOnObject(path(), isNew);
      case OTHER -> mayBeSubmoduleConfig() ? GitVerdict.BY_CONTENT : GitVerdict.DATA;
      case INDEX, SCRATCH -> GitVerdict.DATA;
    };
  }

  /** A repack copies an alternate's objects in, and they would then pass for the user's. */
  private static GitVerdict verdictOnObject(FilePath path, Predicate<FilePath> isNew) {
    FilePath objects = path.parent().parent();
    String folder = path.parent().name();
    if (!objects.name().equalsIgnoreCase("objects")) {
      // The layers of an incremental multi-pack index list objects too.
      return path.name().endsWith(".midx") ? GitVerdict.CONSENT : GitVerdict.DATA;
    }
    if (folder.equalsIgnoreCase("info") && path.name().equalsIgnoreCase("alternates")) {
      return isNew.test(objects.parent()) ? GitVerdict.DATA : GitVerdict.CONSENT;
    }
    if (folder.equalsIgnoreCase("pack")) {
      return PackIndex.isIndex(path.name()) ? GitVerdict.PACK_INDEX : GitVerdict.DATA;
    }
    return folder.length() == 2 && GitObjects.isId(objectId(path))
        ? GitVerdict.LOOSE_OBJECT
        : GitVerdict.DATA;
  }

  /** The id that the path of a loose object spells. */
  public static String objectId(FilePath loose) {
    return (loose.parent().name() + loose.name()).toLowerCase(Locale.ROOT);
  }

  /** What looks like a branch could be the config of a submodule called "a/refs/b". */
  private boolean mayBeSubmoduleConfig() {
    GitPathKind alone = GitPathKind.named(names.getLast());
    return names.contains("modules")
        && (alone == GitPathKind.CONFIG || alone == GitPathKind.COMMONDIR);
  }

  /** Whether git may create a symbolic link here for a moment, to see if that works. */
  public boolean isSymlinkProbe() {
    return names.getLast().matches(SYMLINK_PROBE);
  }

  /** Whether a file with this content may reach the user's git unchanged. No config or hook may. */
  public boolean isHarmless(byte[] content) {
    String name = names.getLast();
    return switch (kind()) {
      case CONFIG, HOOK -> false;
      case COMMONDIR ->
          names.size() > 2
              && names.get(names.size() - 3).equals("worktrees")
              && List.of("../..", "../..\n").contains(OsText.decode(content));
      case TODO -> RebaseFiles.isHarmless(path(), OsText.decode(content));
      case INDEX -> name.equals("index") || IndexParser.isShared(name, content);
      case OTHER ->
          !mayBeSubmoduleConfig()
              || OsText.decode(content).matches("(?s)[0-9a-f]{40}.*|ref: refs/.*");
      case OBJECT, SCRATCH -> true;
    };
  }

  /**
   * Whether this is an object, a folder of objects or a shared index. Those are named by a hash of
   * their content, so two versions never conflict, and any branch or index may need one.
   */
  public boolean isContentAddressed() {
    int last = names.size() - 1;
    return switch (GitPathKind.of(names)) {
      case OBJECT -> true;
      case INDEX -> names.getLast().startsWith("sharedindex.");
      default ->
          last > 2
              && names.get(last - 1).equals("objects")
              && names.getLast().matches("[0-9a-f]{2}")
              && !names.contains("refs");
    };
  }

  /** The folder under worktrees that is or holds the path. */
  public Optional<FilePath> linkedFolder() {
    int at = names.getFirst().equals("modules") ? names.indexOf("worktrees") : 0;
    return at >= 0 && names.size() > at + 1 && names.get(at).equals("worktrees")
        ? Optional.of(folder.resolve(String.join("/", names.subList(0, at + 2))))
        : Optional.empty();
  }
}
