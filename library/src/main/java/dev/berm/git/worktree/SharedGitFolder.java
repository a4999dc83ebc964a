package dev.berm.git.worktree;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.Repository;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.Project;
import dev.berm.state.WorkTreeFolder;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * The git folder that a repository's work trees share, as one run may use it. A run in a work tree
 * that Berm made is kept from all other work trees' parts, and any other run from those of Berm's
 * work trees. For one thread at a time.
 */
public final class SharedGitFolder {
  /** What a path is to the run. */
  public enum Kind {
    /** Nothing of another work tree's depends on it. */
    FREE,
    FOREIGN,
    /** A folder that git needs, such as refs. */
    FOLDER,
    /** A file that git makes with O_EXCL and then renames or removes: a lock or a new reftable. */
    TEMPORARY,
    LOOSE_REF,
    PACKED_REFS,
    TABLE_LIST,
    /** The log of a ref that is not the run's, which "git gc" rewrites. */
    FOREIGN_LOG,
    STASH_LOG,
    CONFIG
  }

  private static final String LOCK = ".lock";
  private static final String LINKED = "worktrees";
  private static final Set<String> REF_FOLDERS = Set.of("refs", "logs", "reftable");

  final FilePath common;
  final WorkTreeFolder workTrees;
  private final Optional<Repository> own;
  private final Predicate<FilePath> writable;
  private final RefOwners owners;

  /** The folders of the further work trees that the run has added, until they are removed. */
  private final Set<FilePath> added = new HashSet<>();

  private SharedGitFolder(
      FilePath common,
      WorkTreeFolder workTrees,
      Optional<Repository> own,
      Predicate<FilePath> writable) {
    this.common = common;
    this.workTrees = workTrees;
    this.own = own;
    this.writable = writable;
    this.owners = new RefOwners(this, own.map(tree -> WorkTreeFolder.nameOf(tree.workTree())));
  }

  /** For a run in a work tree that Berm made. */
  public static SharedGitFolder of(Repository own, Predicate<FilePath> writable) {
    return new SharedGitFolder(
        own.commonFolder(),
        new WorkTreeFolder(own.workTree().parent()),
        Optional.of(own),
        writable);
  }

  /** For any other run. */
  public static SharedGitFolder of(FilePath common, WorkTreeFolder workTrees) {
    return new SharedGitFolder(common, workTrees, Optional.empty(), _ -> true);
  }

  /** For a project's held changes. Empty if its repository has none of Berm's work trees. */
  public static Optional<SharedGitFolder> of(Project project) {
    Optional<Repository> repository = Repository.at(project.root());
    if (repository.isEmpty() || project.workTreeName().isPresent()) {
      return repository.map(own -> of(own, path -> path.within(project.root())));
    }
    FilePath common = repository.get().commonFolder();
    return NoFollowDirs.children(common.child(LINKED)).stream()
        .flatMap(linked -> workTreeOf(linked).stream())
        .map(tree -> new WorkTreeFolder(tree.parent()))
        .filter(folder -> folder.checkout().equals(Optional.of(project.checkout())))
        .findFirst()
        .map(folder -> of(common, folder));
  }

  public FilePath path() {
    return common;
  }

  public RefOwners owners() {
    return owners;
  }

  public Kind kind(FilePath path) throws IOException {
    if (!path.within(common) || path.equals(common)) {
      return own.isPresent() && path.equals(own.get().workTree().child(".git"))
          ? Kind.FOREIGN
          : Kind.FREE;
    }
    String name = path.relativeTo(common);
    String top = OsText.split(name, '/').getFirst();
    String lower = top.toLowerCase(Locale.ROOT);
    if (REF_FOLDERS.contains(lower) || lower.equals(LINKED) || lower.startsWith(RefFiles.PACKED)) {
      return top.equals(lower) ? inStorage(path, top, name) : Kind.FOREIGN;
    }
    if (own.isEmpty()) {
      return Kind.FREE;
    }
    if (name.equals(RefFiles.HEAD + LOCK)) {
      return Kind.TEMPORARY; // "git gc" takes it, to expire HEAD's log
    }
    if (name.equals("config")) {
      return Kind.CONFIG;
    }
    boolean foreign =
        (!top.equals(lower) && !top.startsWith("shallow_")) // which ends in mkstemp's letters
            || SharedNames.is("file", name.toLowerCase(Locale.ROOT))
            || (!top.equals("objects")
                && !Stat.exists(path)
                && owners.namesBranch(name, owners.packed()));
    return foreign ? Kind.FOREIGN : Kind.FREE;
  }

  private Kind inStorage(FilePath path, String top, String name) throws IOException {
    if (top.startsWith(RefFiles.PACKED)) {
      return name.equals(RefFiles.PACKED) ? Kind.PACKED_REFS : Kind.TEMPORARY;
    }
    if (name.equals(top)) {
      return Kind.FOLDER;
    }
    if (top.equals(LINKED)) {
      return inLinkedFolder(path, common.child(LINKED).child(OsText.split(name, '/').get(1)));
    }
    if (top.equals("reftable")) {
      return name.equals(RefFiles.TABLE_LIST) ? Kind.TABLE_LIST : Kind.TEMPORARY;
    }
    boolean lock = name.endsWith(LOCK);
    String file = lock ? name.substring(0, name.length() - LOCK.length()) : name;
    if (top.equals("refs")) {
      boolean free = own.isEmpty() && owners.mayChange(file);
      return free ? Kind.FREE : lock ? Kind.TEMPORARY : Kind.LOOSE_REF;
    }
    String ref = file.substring(RefFiles.LOGS.length());
    boolean stash = own.isPresent() && ref.equals(RefFiles.STASH);
    if (!stash && owners.mayChange(ref)) {
      return Kind.FREE;
    }
    return lock ? Kind.TEMPORARY : stash ? Kind.STASH_LOG : Kind.FOREIGN_LOG;
  }

  private Kind inLinkedFolder(FilePath path, FilePath linked) {
    String name = path.relativeTo(linked);
    if (own.isPresent() && linked.equals(own.get().gitFolder())) {
      // By these, Berm and other runs know whose folder this is.
      return Set.of(".", "gitdir", "commondir").contains(name.toLowerCase(Locale.ROOT))
          ? Kind.FOREIGN
          : Kind.FREE;
    }
    if (!isForeign(linked)) {
      return Kind.FREE;
    }
    return switch (name) {
      case "HEAD.lock", "logs/HEAD.lock" -> Kind.TEMPORARY;
      case "logs/HEAD" -> Kind.FOREIGN_LOG;
      case RefFiles.TABLE_LIST -> Kind.TABLE_LIST;
      default -> name.startsWith(RefFiles.TABLES) ? Kind.TEMPORARY : Kind.FOREIGN;
    };
  }

  private boolean isForeign(FilePath linked) {
    Optional<FilePath> workTree = workTreeOf(linked);
    if (workTree.filter(this::isBerms).isPresent()) {
      return true;
    }
    if (own.isEmpty()) {
      return false;
    }
    if (workTree.filter(writable).isPresent()) {
      added.add(linked); // "git worktree remove" deletes the gitdir file before the rest
    }
    if (!added.contains(linked)) {
      return Stat.exists(linked);
    }
    // The user may have pruned the run's folder, and then have added a work tree of that name.
    return workTree
        .filter(tree -> !writable.test(tree) && Stat.exists(tree.child(".git")))
        .isPresent();
  }

  static Optional<FilePath> workTreeOf(FilePath linked) {
    String named = OsText.ofFile(linked.child("gitdir")).strip();
    return named.isEmpty()
        ? Optional.empty()
        : Optional.of(ResolvedPath.of(linked, named).real().parent());
  }

  private boolean isBerms(FilePath workTree) {
    return workTree.parent().equals(workTrees.path());
  }

  /** Call this before the run makes or removes a folder that is {@link Kind#FREE}. */
  public void noteFolder(FilePath path, boolean made) {
    if (!made) {
      added.remove(path);
    } else if (path.parent().equals(common.child(LINKED))) {
      added.add(path);
    }
  }

  /** Whether a rename of a folder, from or to this path, could move what is not the run's. */
  public boolean isFixedFolder(FilePath path) throws IOException {
    if (!path.within(common) || path.equals(common)) {
      return common.within(path);
    }
    return kind(path) != Kind.FREE
        || REF_FOLDERS.contains(OsText.split(path.relativeTo(common), '/').getFirst())
        || (own.isPresent() && path.parent().equals(common));
  }

  boolean isCheckedOutByUser(String branch) {
    List<FilePath> folders = new ArrayList<>(List.of(common));
    for (FilePath linked : NoFollowDirs.children(common.child(LINKED))) {
      if (workTreeOf(linked).filter(tree -> !isBerms(tree)).isPresent() && isForeign(linked)) {
        folders.add(linked);
      }
    }
    return folders.stream()
        .anyMatch(git -> new Repository(git, git, common).branch().equals(Optional.of(branch)));
  }
}
