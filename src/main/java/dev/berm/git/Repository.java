package dev.berm.git;

import dev.berm.host.Host;
import dev.berm.host.Trail;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * A git work tree.
 *
 * @param gitFolder holds this work tree's HEAD and index
 * @param commonFolder holds objects, hooks and config; it differs in a linked work tree
 */
public record Repository(FilePath workTree, FilePath gitFolder, FilePath commonFolder) {

  public static Optional<Repository> at(FilePath workTree) {
    FilePath git = Trail.real(workTree.child(".git"));
    if (Stat.is(git, Stat.Kind.FILE)) {
      String pointer = Host.textOf(git).strip();
      if (!pointer.startsWith("gitdir: ")) {
        return Optional.empty();
      }
      git = Trail.of(workTree, pointer.substring("gitdir: ".length())).real();
    }
    if (!Stat.exists(git.child("HEAD"))) {
      return Optional.empty();
    }
    FilePath common = Trail.of(git, Host.textOf(git.child("commondir")).strip()).real();
    return Optional.of(new Repository(workTree, git, common));
  }

  /**
   * Whether a git folder outside the work tree names this work tree in turn. The sandbox can write
   * a .git file that points anywhere, but it cannot write the answer.
   */
  public boolean isAcknowledged(Host host) {
    String linked = Host.textOf(gitFolder.child("gitdir")).strip();
    if (!linked.isEmpty()) {
      return gitFolder.parent().equals(commonFolder.child("worktrees"))
          && Trail.of(gitFolder, linked).real().equals(workTree.child(".git"));
    }
    return gitFolder.equals(commonFolder)
        && config(host)
            .get("core.worktree")
            .filter(path -> Trail.of(gitFolder, path).real().equals(workTree))
            .isPresent();
  }

  /** The repository's own settings, with every conditional include taken. */
  public GitConfig config(Host host) {
    GitConfig config = new GitConfig(host, _ -> true);
    config.read(commonFolder.child("config"));
    config.read(gitFolder.child("config.worktree"));
    return config;
  }

  /** What the index says of some paths, which are relative to the work tree. */
  public GitIndex index(Host host, Set<String> paths) {
    boolean sha256 = config(host).get("extensions.objectformat").orElse("").equals("sha256");
    return GitIndex.read(gitFolder.child("index"), sha256, paths);
  }

  /** The common folder and those of its submodules and linked work trees. */
  public List<FilePath> gitFolders() {
    List<FilePath> folders = new ArrayList<>();
    collect(commonFolder, folders);
    if (!folders.contains(gitFolder)) {
      folders.add(gitFolder);
    }
    return folders;
  }

  private static void collect(FilePath folder, List<FilePath> folders) {
    if (Stat.exists(folder.child("HEAD"))) {
      folders.add(folder);
      collectBeneath(folder.child("modules"), folders);
      collectBeneath(folder.child("worktrees"), folders);
    } else {
      collectBeneath(folder, folders); // a submodule's name may contain slashes
    }
  }

  private static void collectBeneath(FilePath folder, List<FilePath> folders) {
    for (ExactFiles.Entry entry : ExactFiles.listIfPossible(folder)) {
      if (entry.kind() == Stat.Kind.FOLDER) {
        collect(folder.child(entry.name()), folders);
      }
    }
  }
}
