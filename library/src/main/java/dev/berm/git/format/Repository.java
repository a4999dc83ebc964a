package dev.berm.git.format;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.state.HostEnvironment;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A git work tree.
 *
 * @param gitFolder holds this work tree's HEAD and index
 * @param commonFolder holds objects, hooks and config; it differs in a linked work tree
 */
public record Repository(FilePath workTree, FilePath gitFolder, FilePath commonFolder) {

  /** Large parts of a git folder, which hold no other git folder. */
  private static final Set<String> STORES = Set.of("objects", "refs", "logs", "hooks", "lfs");

  private static final String ON_BRANCH = RefFiles.SYMBOLIC + BranchName.PREFIX;

  public static Optional<Repository> at(FilePath workTree) {
    FilePath git = ResolvedPath.real(workTree.child(".git"));
    if (Stat.is(git, Stat.Kind.FILE)) {
      String pointer = OsText.ofFile(git).strip();
      if (!pointer.startsWith("gitdir: ")) {
        return Optional.empty();
      }
      git = ResolvedPath.of(workTree, pointer.substring("gitdir: ".length())).real();
    }
    // HEAD is not required: one sandbox could remove it, and the next one put it back.
    if (!Stat.is(git, Stat.Kind.FOLDER)) {
      return Optional.empty();
    }
    return Optional.of(new Repository(workTree, git, commonFolderOf(git)));
  }

  /** The folder that a git folder's commondir file names, or else the git folder itself. */
  public static FilePath commonFolderOf(FilePath gitFolder) {
    return ResolvedPath.of(gitFolder, OsText.ofFile(gitFolder.child("commondir")).strip()).real();
  }

  /**
   * Whether the git folder points back to this work tree. A sandbox can write a .git file that
   * points anywhere, but cannot write the gitdir file or core.worktree at the other end.
   */
  public boolean hasBackLink(HostEnvironment host) {
    String linked = OsText.ofFile(gitFolder.child("gitdir")).strip();
    if (!linked.isEmpty()) {
      return gitFolder.parent().equals(commonFolder.child("worktrees"))
          && Stat.exists(commonFolder.child("objects"))
          && ResolvedPath.of(gitFolder, linked).real().equals(workTree.child(".git"));
    }
    return gitFolder.equals(commonFolder)
        && config(host)
            .get("core.worktree")
            .filter(path -> ResolvedPath.of(gitFolder, path).real().equals(workTree))
            .isPresent();
  }

  /** The branch that is checked out, unless HEAD is detached or damaged. */
  public Optional<String> branch() {
    String head = OsText.ofFile(gitFolder.child(RefFiles.HEAD)).strip();
    if (head.equals(ON_BRANCH + ".invalid")) { // the stand-in beside a reftable
      head = RefStore.ifReadable(gitFolder).flatMap(refs -> refs.value(RefFiles.HEAD)).orElse("");
    }
    return head.startsWith(ON_BRANCH) && RefFiles.isName(head.substring(RefFiles.SYMBOLIC.length()))
        ? Optional.of(head.substring(ON_BRANCH.length()))
        : Optional.empty();
  }

  /** The branch of the main checkout, which differs from {@link #branch} in a linked work tree. */
  public Optional<String> checkoutBranch() {
    return new Repository(commonFolder, commonFolder, commonFolder).branch();
  }

  /** The repository's own settings, with every conditional include taken. */
  public GitConfig config(HostEnvironment host) {
    GitConfig config = new GitConfig(host, _ -> true);
    config.read(commonFolder.child("config"));
    config.read(gitFolder.child("config.worktree"));
    return config;
  }

  /** Where core.worktree has git check files out, if that is not this work tree. */
  public Optional<ResolvedPath> otherWorkTree(HostEnvironment host) {
    return config(host)
        .get("core.worktree")
        .map(path -> ResolvedPath.of(gitFolder, path))
        .filter(resolved -> !resolved.real().equals(workTree));
  }

  /** Those of some paths, relative to the work tree, that the index has. A folder ends with "/". */
  public Set<String> tracked(Set<String> paths) {
    return GitIndex.tracked(gitFolder, paths);
  }

  public ObjectFormat objectFormat() {
    return ObjectFormat.of(gitFolder);
  }

  /** Its git folders, and those of its submodules and linked work trees. */
  public Set<FilePath> gitFolders(Consumer<FilePath> unreadable) {
    Set<FilePath> folders = new LinkedHashSet<>(List.of(commonFolder, gitFolder));
    for (FilePath top : List.copyOf(folders)) {
      collect(top.child("modules"), folders, unreadable);
      collect(top.child("worktrees"), folders, unreadable);
    }
    return folders;
  }

  /** Looks at every depth, since a submodule's name may contain slashes. */
  private static void collect(
      FilePath folder, Set<FilePath> folders, Consumer<FilePath> unreadable) {
    List<NoFollowFiles.Entry> entries;
    try {
      entries = NoFollowFiles.list(folder);
    } catch (Errno e) {
      if (e.number() == Errno.EACCES) {
        unreadable.accept(folder);
      }
      return;
    }
    boolean isGitFolder =
        entries.stream()
            .anyMatch(entry ->
                entry.kind() != Stat.Kind.FOLDER
                    && Set.of("HEAD", "config", "commondir").contains(entry.name()));
    if (isGitFolder) {
      folders.add(folder);
    }
    for (NoFollowFiles.Entry entry : entries) {
      if (entry.kind() == Stat.Kind.FOLDER && !(isGitFolder && STORES.contains(entry.name()))) {
        collect(folder.child(entry.name()), folders, unreadable);
      }
    }
  }

  /** Hand-written: bootstrapping a record's generated equals costs a run megabytes of memory. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Repository that
        && workTree.equals(that.workTree)
        && gitFolder.equals(that.gitFolder)
        && commonFolder.equals(that.commonFolder);
  }

  @Override
  public int hashCode() {
    return workTree.hashCode();
  }
}
