package dev.berm.git.worktree;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.BranchName;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.Repository;
import dev.berm.git.provenance.Blob;
import dev.berm.git.provenance.OwnRemotes;
import dev.berm.git.provenance.Provenance;
import dev.berm.os.Diagnostics;
import dev.berm.os.Ellipsis;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.FolderLock;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.state.WorkTreeFolder;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Makes and finds the git work trees of {@code berm run --worktree}. */
public final class WorkTrees {
  private static final int MAX_NAME = 100;
  private static final String LFS_CONFIG = ".lfsconfig";

  private final HostEnvironment host;
  private final Project project;
  private final Repository source;
  private final String name;

  /** Nothing is made yet. The work tree is one of the repository that {@code from} is in. */
  public WorkTrees(HostEnvironment host, Project from, String name) {
    this.host = host;
    this.name = checked(name);
    this.source = repositoryOf(host, from);
    WorkTreeFolder folder = WorkTreeFolder.of(host, source.commonFolder());
    Optional<FilePath> recorded = folder.checkout();
    try {
      // Only its own checkout can tell where a submodule's is.
      if (recorded.isEmpty() || (from.link().isEmpty() && !recorded.get().equals(from.root()))) {
        folder.recordCheckout(from.checkout());
      }
    } catch (IOException e) {
      throw new BermException("make " + folder.path(), e, "make room there, or set XDG_DATA_HOME");
    }
    this.project = Project.at(host, folder.workTree(name));
  }

  /** A work tree that is ready. Unlike the constructor, this writes nothing. */
  public static Project existing(HostEnvironment host, Project from, String name) {
    WorkTreeFolder folder = WorkTreeFolder.of(host, repositoryOf(host, from).commonFolder());
    Project project = Project.at(host, folder.workTree(checked(name)));
    if (!isReady(project)) {
      throw new BermException(
          "--worktree: there is no work tree \"%s\" yet, and only a run makes one; start a run first, or ask without the option"
              .formatted(name));
    }
    return project;
  }

  static String checked(String name) {
    // Git would take the others for an option, another ref or an id.
    boolean plain =
        name.length() <= MAX_NAME
            && RefFiles.isName(BranchName.PREFIX + name)
            && !name.startsWith("-")
            && !name.startsWith("refs/")
            && !name.equalsIgnoreCase(RefFiles.HEAD)
            && !GitObjects.isId(name);
    for (int i = 0; plain && i < name.length(); i++) {
      plain = Character.isLetterOrDigit(name.charAt(i)) || "._-/".indexOf(name.charAt(i)) >= 0;
    }
    if (!plain) {
      throw new BermException(
          "--worktree: \"%s\" cannot name a branch and a folder; use up to %s letters, digits, dots, dashes, underscores and slashes, as in fix/login"
              .formatted(Ellipsis.truncate(name, MAX_NAME + 10), MAX_NAME));
    }
    return name;
  }

  /** A .git file that merely points at a repository must not lead to its trust. */
  private static Repository repositoryOf(HostEnvironment host, Project from) {
    return Repository.at(from.root())
        .filter(found ->
            (found.gitFolder().within(from.root()) && found.commonFolder().within(from.root()))
                || found.hasBackLink(host))
        .orElseThrow(() ->
            new BermException(
                "--worktree: %s is no git repository's own work tree; start in one, or make one with: git init"
                    .formatted(from.root())));
  }

  public Project project() {
    return project;
  }

  /** Exists from before git adds the work tree until its files are checked out. */
  private static FilePath unfinished(Project project) {
    return project.state().child("unfinished.v1");
  }

  /** Exists if Berm made the branch too. */
  static FilePath newBranchMark(Project project) {
    return project.state().child("new-branch.v1");
  }

  public boolean isReady() {
    return isReady(project);
  }

  private static boolean isReady(Project project) {
    return Stat.exists(project.root()) && !Stat.exists(unfinished(project));
  }

  /**
   * Adds the work tree, or finishes one that an interrupted Berm has left.
   *
   * @param granted the user's write grants
   */
  public void make(Predicate<FilePath> granted, Diagnostics diagnostics) {
    WorkTreeGit git = new WorkTreeGit(host, project, granted);
    try (Fd _ = FolderLock.await(project.state().child("making"))) {
      if (!Stat.exists(project.root())) {
        NoFollowFiles.replace(unfinished(project), new byte[0]);
        add(git);
      }
      Repository made = linked(host, project);
      if (Stat.exists(unfinished(project)) && !Stat.exists(made.gitFolder().child("index"))) {
        checkOut(git, made, granted, diagnostics);
      }
      NoFollowDirs.remove(unfinished(project));
    } catch (IOException e) {
      throw new BermException(
          "make the work tree \"" + name + '"', e, "mend that, or choose another name");
    }
  }

  /** One at a time: git fails when it reads the folder of a work tree that is half made. */
  private void add(WorkTreeGit git) throws IOException {
    String root = project.root().toString();
    FilePath gitFolder = source.gitFolder();
    try (Fd _ = FolderLock.await(project.root().parent())) {
      for (FilePath linked : NoFollowDirs.children(source.commonFolder().child("worktrees"))) {
        if (SharedGitFolder.workTreeOf(linked).equals(Optional.of(project.root()))) {
          git.run(gitFolder, "worktree", "remove", root); // the user has deleted its folder
        }
      }
      if (RefStore.of(source.commonFolder()).value(BranchName.PREFIX + name).isPresent()) {
        git.run(gitFolder, "worktree", "add", "--quiet", "--no-checkout", root, name);
      } else {
        git.run(gitFolder, "worktree", "add", "--quiet", "--no-checkout", "-b", name, root, "HEAD");
        NoFollowFiles.replace(newBranchMark(project), new byte[0]);
      }
    }
  }

  /** The command is the one that "git worktree add" runs. */
  private void checkOut(
      WorkTreeGit git, Repository made, Predicate<FilePath> granted, Diagnostics diagnostics)
      throws IOException {
    OwnRemotes remotes = OwnRemotes.read(git.git, project, made);
    git.useSettings(remotes.settings());
    boolean lfs =
        remotes.settings().stream()
            .anyMatch(entry -> WorkTreeGit.isFilter(entry) && WorkTreeGit.isLfs(entry));
    boolean ownAddresses =
        remotes.changed().isEmpty() && !(lfs && hasSandboxsLfsConfig(git, made, granted));
    git.allowDownloads(ownAddresses);
    // By default git writes one file at a time, and 0 gives it a worker for each core.
    List<String> workers = remotes.values("checkout.workers");
    git.run(
        made.gitFolder(),
        git.inWorkTree(
            "-c",
            "checkout.workers=" + (workers.isEmpty() ? "0" : workers.getLast()),
            "reset",
            "--hard",
            "--quiet",
            "--no-recurse-submodules"));
    if (lfs && !ownAddresses) {
      diagnostics.report(
          "no LFS file was downloaded, since a sandbox wrote a remote or .lfsconfig; check those, then run \"git lfs pull\" in "
              + host.abbreviate(project.root()));
    }
  }

  /** That file names the server to which git-lfs connects. */
  private boolean hasSandboxsLfsConfig(
      WorkTreeGit git, Repository made, Predicate<FilePath> granted) throws IOException {
    if (git.output(made.gitFolder(), "ls-tree", "--full-tree", "HEAD", LFS_CONFIG).isEmpty()) {
      return false;
    }
    byte[] content =
        OsText.encode(git.output(made.gitFolder(), "cat-file", "blob", "HEAD:" + LFS_CONFIG));
    try (Provenance provenance =
        Provenance.ofRun(
            host, project, granted.or(path -> path.within(project.checkout())), _ -> true)) {
      return !provenance.trustsInPlace(
          project.root().child(LFS_CONFIG), new Blob(Blob.Kind.FILE, content));
    }
  }

  /**
   * The repository of one of Berm's work trees. Throws unless that is whole, and still the
   * checkout's.
   */
  public static Repository verified(HostEnvironment host, Project project) {
    if (Stat.exists(unfinished(project))) {
      throw new BermException(
          "the work tree %s is not checked out yet; to finish that, pass --worktree %s"
              .formatted(project.root(), project.workTreeName().orElseThrow()));
    }
    return linked(host, project);
  }

  private static Repository linked(HostEnvironment host, Project project) {
    FilePath checkout = project.checkout();
    FilePath common = Repository.at(checkout).map(Repository::commonFolder).orElse(checkout);
    return Repository.at(project.root())
        .filter(found -> found.commonFolder().equals(common) && found.hasBackLink(host))
        .orElseThrow(() ->
            new BermException(
                "%s is no longer a work tree of %s; save what you need from that folder, and remove it"
                    .formatted(project.root(), checkout)));
  }
}
