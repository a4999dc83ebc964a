package dev.berm.plan;

import dev.berm.git.GitFile;
import dev.berm.policy.FileView;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Self;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Which git folders the sandbox gets a copy of, and which parts of them stay the host's own. */
final class GitMounts {
  /** Folders that can name a program, hold other git folders, or come and go. */
  private static final Set<String> COPIED =
      Set.of(
          "modules",
          "worktrees",
          "rebase-merge",
          "rebase-apply",
          "sequencer",
          "remotes",
          "branches",
          "NOTES_MERGE_WORKTREE");

  private GitMounts() {}

  /** Root inside cannot write another user's folder, and must not get to do so through Berm. */
  static boolean isMirrored(FileView view, FilePath path) {
    return view.git().folders().contains(path)
        && !view.holds(path)
        && Stat.of(path)
            .filter(stat -> stat.kind() == Stat.Kind.FOLDER)
            .filter(stat -> stat.owner() == Self.uid() || (stat.mode() & 022) != 0)
            .isPresent();
  }

  /** Under modules, only a whole repository has any: a folder may just be part of a name. */
  static List<FilePath> stores(FilePath gitFolder, boolean outermost) {
    List<FilePath> stores = new ArrayList<>();
    if (outermost
        || Stream.of("objects", "refs", "HEAD")
            .allMatch(name -> Stat.exists(gitFolder.child(name)))) {
      for (ExactFiles.Entry entry : ExactFiles.listIfPossible(gitFolder)) {
        if (entry.kind() == Stat.Kind.FOLDER && !COPIED.contains(entry.name())) {
          stores.add(gitFolder.child(entry.name()));
        }
      }
    }
    return stores;
  }

  /**
   * Whether a protected file needs no mount, because changes to it are checked on their way out.
   */
  static boolean isFiltered(FileView view, FilePath path, Mount.Kind above) {
    if (above == Mount.Kind.MIRROR) {
      return !Stat.is(path, Stat.Kind.FOLDER);
    }
    return view.git().folders().contains(path.parent())
        && GitFile.of(List.of(path.name())) == GitFile.CONFIG
        && view.holds(path);
  }
}
