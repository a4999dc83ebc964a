package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.RefView;
import dev.berm.os.SyncBatch;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.Optional;

/** The copies of a repository's refs from which one can tell later what a run did to them. */
final class RefsAtLaunch {
  private RefsAtLaunch() {}

  private static FilePath file(ChangeStore store, FilePath git) {
    return OverlayNormalizer.launchFolder(store).child(StateFile.nameFor(git) + ".refs");
  }

  /** It runs beside the run, and keeps nothing if the host has been at work since the start. */
  static void take(ChangeStore store, FilePath git) {
    try {
      if (!Stat.exists(file(store, git))) {
        RefView view = RefView.of(git);
        byte[] archive = view.archive();
        if (view.valueFiles().stream()
            .noneMatch(name -> mayHaveChanged(git.resolve(name), store))) {
          NoFollowFiles.replace(file(store, git), out -> out.write(archive));
        }
      }
    } catch (IOException e) {
      // With less known, more counts as a conflict.
    }
  }

  static boolean mayHaveChanged(FilePath file, ChangeStore store) {
    return Stat.of(file).filter(stat -> stat.changed() < store.start()).isEmpty();
  }

  static void set(ChangeStore store, FilePath git, RefView view, SyncBatch batch)
      throws IOException {
    NoFollowFiles.replace(file(store, git), out -> out.write(view.archive()));
    batch.add(file(store, git));
  }

  /** Empty if no copy was taken, or a power cut has damaged it. */
  static Optional<RefStore> read(ChangeStore store, FilePath git) {
    try {
      return Optional.of(new RefStore(RefView.ofArchive(file(store, git))))
          .filter(RefStore::isWhole);
    } catch (IOException e) {
      return Optional.empty();
    }
  }
}
