package dev.berm.workspace.overlay;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.GitNames;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/** The git folders and work trees that a file belongs to. Removing one removes the file too. */
final class EnclosingRepositories {

  private EnclosingRepositories() {}

  /** A repository that is being removed is incomplete, so the names in the path count too. */
  static List<FilePath> of(FilePath path) {
    List<FilePath> folders = new ArrayList<>();
    for (FilePath child = path; !child.parent().isRoot(); child = child.parent()) {
      FilePath folder = child.parent();
      if (isWorkTree(folder)
          || (GitNames.CONTROLLING.contains(child.name()) && isGitFolder(folder))) {
        folders.add(folder);
      }
    }
    return folders;
  }

  /** Those whose removal explains the file's deletion. */
  static List<FilePath> explaining(Project project, FilePath path) {
    return of(path).stream()
        .filter(at -> lateMark(project, at).filter(Stat::exists).isEmpty())
        .toList();
  }

  /**
   * Call this before a sandbox creates a .git in a folder. A clone and a linked work tree start in
   * an empty folder. One that had files before explains no deletion, in this or any later run.
   */
  static void noteNew(Project project, FilePath folder) throws IOException {
    Optional<FilePath> mark = lateMark(project, folder);
    if (mark.isPresent() && !isEmpty(folder)) {
      NoFollowFiles.makeFolders(mark.get());
    }
  }

  /** Named by the folder's inode, which a rename keeps. */
  private static Optional<FilePath> lateMark(Project project, FilePath folder) {
    FilePath marks = project.state().child("late-repositories");
    return Stat.of(folder).map(stat -> marks.child(stat.inode() + "-" + stat.born()));
  }

  /** A .git that a run puts into a folder such as .claude must not excuse that folder's removal. */
  private static boolean isWorkTree(FilePath folder) {
    return !folder.name().startsWith(".") && Stat.exists(folder.child(".git"));
  }

  private static boolean isGitFolder(FilePath folder) {
    return folder.name().endsWith(".git")
        || folder.names().contains(".git")
        || GitNames.looksBare(name -> Stat.exists(folder.child(name)));
  }

  static List<FilePath> gone(Collection<FilePath> folders) {
    return folders.stream().distinct().filter(NoFollowFiles::isPlainlyAbsent).toList();
  }

  /** False for a folder that cannot be read. */
  static boolean isEmpty(FilePath folder) {
    try {
      return NoFollowFiles.list(folder).isEmpty();
    } catch (Errno e) {
      return false;
    }
  }
}
