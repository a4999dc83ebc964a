package dev.berm.git.worktree;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Quantity;
import dev.berm.core.os.Stat;
import dev.berm.git.format.BranchName;
import dev.berm.git.format.Repository;
import dev.berm.git.provenance.OwnRemotes;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.FolderLock;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.state.RunFolder;
import dev.berm.state.WorkTreeFolder;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Finds what would be lost with one of Berm's work trees, and removes it. Hold its {@link
 * dev.berm.state.WorkTreeLock} throughout.
 */
public final class WorkTreeRemoval {
  /** In the work tree's git folder, each of these holds work, or says that the user needs it. */
  private static final Map<String, String> IN_USE =
      Map.of(
          "locked", "it is locked",
          "modules", "its submodules have their repositories in it",
          "rebase-merge", "a rebase is under way",
          "rebase-apply", "a rebase is under way",
          "sequencer", "a cherry-pick is under way",
          "MERGE_HEAD", "a merge is under way");

  private final Project project;
  private final Repository repository;
  private final Supplier<WorkTreeGit> newGit;
  private final WorkTreeGit git;
  private final String name;

  /** The predicate tells the user's write grants. Throws if the work tree is damaged. */
  public WorkTreeRemoval(HostEnvironment host, Project project, Predicate<FilePath> granted) {
    this.project = project;
    this.repository = WorkTrees.verified(host, project);
    this.newGit = () -> new WorkTreeGit(host, project, granted);
    this.git = newGit.get();
    this.name = project.workTreeName().orElseThrow();
  }

  /** Why it must stay, whatever files it has. */
  public Optional<String> obstacle() throws IOException {
    for (String file : new TreeSet<>(IN_USE.keySet())) {
      if (Stat.exists(repository.gitFolder().child(file))) {
        return Optional.ofNullable(IN_USE.get(file));
      }
    }
    // A detached HEAD, or the work tree's own branch, would keep no commit for long.
    Optional<String> base = repository.checkoutBranch().filter(other -> !other.equals(name));
    if (base.isEmpty()) {
      return Optional.of("your checkout is on no other branch, into which it could be merged");
    }
    String unmerged =
        git.output(
                repository.gitFolder(),
                "rev-list",
                "--count",
                "--ignore-missing",
                "HEAD",
                BranchName.PREFIX + name,
                "--glob=refs/worktree/*",
                "^" + BranchName.PREFIX + base.get(),
                "--")
            .strip();
    return unmerged.equals("0")
        ? Optional.empty()
        : Optional.of(
            "it has "
                + Quantity.count(Long.parseLong(unmerged), "commit")
                + " that "
                + base.get()
                + " lacks");
  }

  /**
   * The changed, untracked and ignored paths. A folder without tracked files stands for its
   * content.
   */
  public SortedSet<String> ownFiles() throws IOException {
    FilePath gitFolder = repository.gitFolder();
    WorkTreeGit reader = newGit.get();
    reader.useSettings(OwnRemotes.read(git.git, project, repository).settings());
    SortedSet<String> found = new TreeSet<>();
    status(reader).forEach(line -> found.add(line.substring(3)));
    // The run's own index can hide a change, by assume-unchanged or by forged times.
    try (RunFolder scratch = new RunFolder(project)) {
      reader.useIndex(scratch.path().child("index"));
      reader.run(
          gitFolder,
          "-c",
          "core.sparseCheckout=false",
          "-c",
          "core.splitIndex=false",
          "-c",
          "core.ignoreStat=false",
          "read-tree",
          "HEAD");
      status(reader).stream()
          .filter(line -> !line.startsWith(" D")) // as are the files outside a sparse checkout
          .forEach(line -> found.add(line.substring(3)));
    }
    String listed =
        git.output(gitFolder, "ls-tree", "--full-tree", "-r", "-t", "-z", "--name-only", "HEAD");
    addUntracked(project.root(), new HashSet<>(OsText.split(listed, '\0')), found);
    return found;
  }

  private List<String> status(WorkTreeGit reader) throws IOException {
    String[] command =
        reader.inWorkTree(
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=no",
            "--ignore-submodules=dirty");
    return OsText.split(reader.output(repository.gitFolder(), command), '\0');
  }

  /** Not by "git status", which passes over a nested .git and the files in a submodule's folder. */
  private void addUntracked(FilePath folder, Set<String> tracked, Set<String> found)
      throws IOException {
    for (NoFollowFiles.Entry entry : NoFollowFiles.list(folder)) {
      FilePath path = folder.child(entry.name());
      String shown = path.relativeTo(project.root());
      if (entry.kind() != Stat.Kind.FOLDER) {
        if (!tracked.contains(shown) && !shown.equals(".git")) {
          found.add(shown);
        }
      } else if (tracked.contains(shown)) {
        addUntracked(path, tracked, found);
      } else if (!NoFollowFiles.list(path).isEmpty()) {
        found.add(shown + "/");
      }
    }
  }

  /** Also deletes the branch, if Berm made it and no other work tree has it checked out. */
  public void remove() throws IOException {
    FilePath common = repository.commonFolder();
    try (Fd _ = FolderLock.await(project.root().parent())) {
      NoFollowDirs.removeTree(project.root()); // git stops at a read-only folder, as in Go's cache
      git.run(common, "worktree", "remove", project.root().toString());
      RefOwners.forget(new WorkTreeFolder(project.root().parent()), name);
      if (Stat.exists(WorkTrees.newBranchMark(project))) {
        NoFollowDirs.remove(WorkTrees.newBranchMark(project));
        deleteBranch(common);
      }
    }
  }

  private void deleteBranch(FilePath common) {
    try {
      git.run(common, "branch", "--delete", name);
    } catch (IOException _) {
      // Git keeps a branch that is in use or ahead of its upstream, and a run may have renamed it.
    }
  }
}
