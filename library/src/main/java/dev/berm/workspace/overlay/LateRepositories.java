package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.Optional;

/**
 * The folders that had files before a sandbox made them repositories. Removing one explains no
 * deletion, in any run. A clone and a linked work tree start in an empty folder.
 */
record LateRepositories(Project project) {
  /** Call this before a sandbox makes a .git in the folder. */
  void note(FilePath folder) throws IOException {
    Optional<FilePath> mark = mark(folder);
    if (mark.isPresent() && !EnclosingRepositories.isEmpty(folder)) {
      NoFollowFiles.makeFolders(mark.get());
    }
  }

  boolean contains(FilePath folder) {
    return mark(folder).filter(Stat::exists).isPresent();
  }

  /** By its inode, which a rename keeps. */
  private Optional<FilePath> mark(FilePath folder) {
    return Stat.of(folder)
        .map(stat ->
            project.state().child("late-repositories").child(stat.inode() + "-" + stat.born()));
  }
}
