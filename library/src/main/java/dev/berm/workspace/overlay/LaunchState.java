package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.GitNames;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.RefView;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.SyncBatch;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;

/**
 * What the host had when a run started: copies of git's index, configs and refs, which git rewrites
 * at any time, and a {@link LaunchListing}. It is removed once the layers are normalized.
 */
record LaunchState(ChangeStore store) {
  FilePath folder() {
    return store.folder().child("launch");
  }

  FilePath listingFile() {
    return folder().child("inventory");
  }

  /** Where the copy of an index or a config is, if one was taken. */
  FilePath copyOf(FilePath file) {
    return folder().child(StateFile.nameFor(file));
  }

  private FilePath refsFile(FilePath git) {
    return folder().child(StateFile.nameFor(git) + ".refs");
  }

  /** Empties the state. Returns the time by the file system's clock, which lags by a tick. */
  long reset() throws IOException {
    NoFollowDirs.removeTree(folder());
    NoFollowDirs.makeFolder(folder());
    return Stat.of(folder()).orElseThrow().changed();
  }

  /** Runs beside the sandbox. Whatever it fails to record counts as a conflict later. */
  void record(Set<FilePath> gitFolders, List<FilePath> roots, BooleanSupplier stop) {
    Set<FilePath> skipped = new HashSet<>(List.of(store.project().projects()));
    try {
      for (FilePath git : gitFolders) {
        skipped.add(git.child(ObjectChanges.FOLDER));
        copy(git.child(GitEdits.INDEX));
        for (String name : GitNames.CONFIGS) {
          copy(git.child(name));
        }
        if (store.layerOf(git).isPresent() && !Stat.exists(refsFile(git))) {
          copyRefs(git);
        }
      }
      LaunchListing.take(roots, skipped, store.start(), listingFile(), stop);
    } catch (IOException _) {
      // The rest stays unknown.
    }
  }

  private void copy(FilePath file) throws IOException {
    Optional<Stat> stat = Stat.of(file).filter(Stat::isFile);
    if (stat.isPresent() && store.layerOf(file).isPresent()) {
      FileContents.copy(file, folder().child("draft"), stat.get().permissions());
      NoFollowDirs.move(folder().child("draft"), copyOf(file));
    }
  }

  /** Keeps nothing if the user's git has changed a ref since the start. */
  private void copyRefs(FilePath git) {
    try {
      RefView view = RefView.of(git);
      byte[] archive = view.archive();
      if (view.valueFiles().stream().noneMatch(name -> mayHaveChanged(git.resolve(name)))) {
        NoFollowFiles.replace(refsFile(git), archive);
      }
    } catch (IOException _) {
      // This repository's refs stay unknown.
    }
  }

  /** Whether a file is gone, or has a ctime since the start. */
  boolean mayHaveChanged(FilePath file) {
    return Stat.of(file).filter(stat -> stat.changed() < store.start()).isEmpty();
  }

  void setRefs(FilePath git, RefView view, SyncBatch batch) throws IOException {
    NoFollowFiles.replace(refsFile(git), view.archive());
    batch.add(refsFile(git));
  }

  /** Empty if no copy was taken, or a power cut has damaged it. */
  Optional<RefStore> refs(FilePath git) {
    try {
      return Optional.of(new RefStore(RefView.ofArchive(refsFile(git))))
          .filter(RefStore::isComplete);
    } catch (IOException _) {
      return Optional.empty();
    }
  }
}
