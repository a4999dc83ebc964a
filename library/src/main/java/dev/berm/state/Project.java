package dev.berm.state;

import dev.berm.BermException;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import java.util.Optional;

/**
 * The folder that a run works in.
 *
 * @param root its real path
 * @param projects the folder that holds every project's state
 * @param scratch a folder that stands in for the project's {@link #persistentFolder}
 * @param ephemeralHome present for a hosted sandbox, which works in no folder of the host
 * @param link present for a linked git work tree
 */
public record Project(
    FilePath root,
    FilePath projects,
    Optional<FilePath> scratch,
    Optional<EphemeralHome> ephemeralHome,
    Optional<WorkTreeLink> link) {

  public Project(FilePath root, FilePath projects) {
    this(root, projects, Optional.empty(), Optional.empty(), Optional.empty());
  }

  /** The folder given, else the enclosing git work tree, else the current folder. */
  public static Project find(HostEnvironment host, Optional<String> given) {
    FilePath root = locate(host, given);
    if (host.home().within(root)) {
      throw new BermException(
          "the project would be %s, which %s your home folder; change into a project's own folder, or name one with --project DIR"
              .formatted(root, root.equals(host.home()) ? "is" : "contains"));
    }
    return at(host, root);
  }

  /** The project with this root, which need not exist any more. */
  public static Project at(HostEnvironment host, FilePath root) {
    return new Project(
        root, states(host), Optional.empty(), Optional.empty(), WorkTreeLink.of(host, root));
  }

  /** The folder that holds every project's state. */
  public static FilePath states(HostEnvironment host) {
    return ResolvedPath.real(host.stateFolder()).resolve("projects/v1");
  }

  /** Like {@link #find}, for commands that only report, and so may be used anywhere. */
  public static FilePath locate(HostEnvironment host, Optional<String> given) {
    if (given.isPresent()) {
      FilePath root = ResolvedPath.of(host.folder(), given.get()).real();
      if (!Stat.isFolder(root)) {
        throw new BermException("--project " + given.get() + ": no such folder; check the path");
      }
      return root;
    }
    for (FilePath folder = host.folder(); !folder.isRoot(); folder = folder.parent()) {
      if (isWorkTree(folder)) {
        return folder;
      }
    }
    return host.folder();
  }

  /**
   * As in git, a .git that belongs to someone else, in /tmp for instance, does not count. One that
   * a sandbox has damaged does, or the next run would lose the project's berm.toml.
   */
  private static boolean isWorkTree(FilePath folder) {
    FilePath git = ResolvedPath.real(folder.child(".git"));
    Optional<Stat> stat = Stat.of(git);
    return stat.isPresent()
        && (stat.get().isFile()
            || Stat.exists(git.child("HEAD"))
            || Stat.exists(git.child("config"))
            || NoFollowDirs.isUnsearchable(git))
        && (stat.get().owner() == CurrentProcess.uid() || isOwnerOf(folder, stat.get()));
  }

  private static boolean isOwnerOf(FilePath folder, Stat git) {
    return Stat.of(folder).filter(stat -> stat.owner() == git.owner()).isPresent();
  }

  /**
   * Where Berm keeps the project's private home, trust record and the like. It is named by the path
   * and not by the repository, since an undo must find its journal after {@code rm -rf .git}.
   */
  public FilePath state() {
    return projects.child(StateFile.nameFor(root));
  }

  /** Holds what one run leaves for the next: the private home and the layers over caches. */
  public FilePath persistentFolder() {
    if (scratch.isPresent()) {
      return scratch.get();
    }
    return link.isEmpty() || hasOwnHome() ? state() : shared().state();
  }

  /** A work tree has one only if it was used before work trees shared the checkout's. */
  public boolean hasOwnHome() {
    return Stat.exists(state().child("home")) || Stat.exists(state().child("in-place"));
  }

  public Project withScratch(FilePath folder) {
    return new Project(root, projects, Optional.of(folder), ephemeralHome, link);
  }

  /** The user's main checkout, which is the root unless that is a linked work tree. */
  public FilePath checkout() {
    return link.isPresent() ? link.get().checkout() : root;
  }

  /** The project of the {@link #checkout}, whose trust and answers all its work trees share. */
  public Project shared() {
    return link.isPresent() ? new Project(checkout(), projects) : this;
  }

  /** Present if Berm made this work tree. Its runs are kept from the repository's other ones. */
  public Optional<String> workTreeName() {
    return link.isPresent() ? link.get().name() : Optional.empty();
  }

  /**
   * The folder of berm.toml. In a work tree that Berm made, that file is whatever the branch holds,
   * so the user's own counts. A bare repository has none.
   */
  public FilePath policyFolder() {
    return workTreeName().isPresent() && Stat.exists(checkout().child(".git")) ? checkout() : root;
  }

  public boolean isHosted() {
    return ephemeralHome.isPresent();
  }

  public FilePath privateHome() {
    return persistentFolder().child("home");
  }
}
