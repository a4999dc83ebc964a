package dev.berm.changes;

import dev.berm.git.RefStore;
import dev.berm.git.RefView;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Flush;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.Optional;

/** The copies of a repository's refs from which one can tell later what a run did to them. */
final class RefsAtLaunch {
  private RefsAtLaunch() {}

  private static FilePath file(Held held, FilePath git) {
    return Settling.launchFolder(held).child(Baseline.name(git) + ".refs");
  }

  /** It runs beside the run, and keeps nothing if the host has been at work since the start. */
  static void take(Held held, FilePath git) {
    try {
      if (!Stat.exists(file(held, git))) {
        RefView view = RefView.of(git);
        byte[] archive = view.archive();
        if (view.valueFiles().stream().noneMatch(name -> mayHaveChanged(git.resolve(name), held))) {
          ExactFiles.replace(file(held, git), out -> out.write(archive));
        }
      }
    } catch (IOException e) {
      // With less known, more counts as a conflict.
    }
  }

  static boolean mayHaveChanged(FilePath file, Held held) {
    return Stat.of(file).filter(stat -> stat.changed() < held.start()).isEmpty();
  }

  static void set(Held held, FilePath git, RefView view, Flush flush) throws IOException {
    ExactFiles.replace(file(held, git), out -> out.write(view.archive()));
    flush.add(file(held, git));
  }

  /** Empty if no copy was taken, or a power cut has damaged it. */
  static Optional<RefStore> read(Held held, FilePath git) {
    try {
      return Optional.of(new RefStore(RefView.ofArchive(file(held, git))))
          .filter(RefStore::isWhole);
    } catch (IOException e) {
      return Optional.empty();
    }
  }
}
