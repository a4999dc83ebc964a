package dev.berm.workspace.overlay;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.git.provenance.Blob;
import dev.berm.git.provenance.Provenance;
import dev.berm.os.Diagnostics;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.FolderLock;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.SavedFiles;
import dev.berm.state.StateFile;
import dev.berm.workspace.overlay.FileRestore.RestoreOutcome;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/**
 * The protected files that a run deleted on the host. No mount can make a name look absent, so a
 * deletion happens at once, and is checked when the run ends. Each file has a copy, and beside it a
 * record that is written first. The run's folder is locked while the run lives. Thread-safe.
 */
public final class DeletedFiles {
  private static final String RUN = "run.json";
  private static final String RECORD = ".record";

  private final Project project;
  private final FilePath folder;

  /** Each saved path, with the repositories that it lay in. */
  private final NavigableMap<FilePath, List<FilePath>> files = new TreeMap<>();

  private Optional<Fd> lock = Optional.empty();

  public DeletedFiles(Project project, String run) {
    this.project = project;
    this.folder = SavedFiles.home(project).child(run);
  }

  /** Keeps a file or link that is about to be deleted or renamed. The first version counts. */
  public synchronized void save(FilePath path) throws IOException {
    Optional<Stat> stat = Stat.of(path).filter(at -> at.isFile() || at.kind() == Stat.Kind.LINK);
    if (stat.isEmpty() || files.containsKey(path)) {
      return;
    }
    if (lock.isEmpty()) {
      lock = Optional.of(FolderLock.await(folder));
    }
    if (files.isEmpty()) {
      write(folder.child(RUN), Json.object("project", project.root()));
    }
    FilePath draft = folder.child("draft");
    NoFollowDirs.remove(draft);
    FileContents.copy(path, draft, stat.get().permissions());
    add(path, EnclosingRepositories.explaining(project, path), draft);
  }

  /** Call this before the run makes a .git in a folder. */
  public void noteNewRepository(FilePath folder) throws IOException {
    EnclosingRepositories.noteNew(project, folder);
  }

  public synchronized Optional<FileVersion> saved(FilePath path) {
    return files.containsKey(path) ? FileVersion.at(copy(path)) : Optional.empty();
  }

  /** Drops the copy, since something trusted has taken the file's place. */
  public synchronized void forget(FilePath path) throws IOException {
    if (files.containsKey(path)) {
      try (Fd _ = FolderLock.await(folder.parent())) {
        NoFollowDirs.remove(copy(path));
      }
      files.remove(path);
      NoFollowDirs.remove(record(path));
    }
  }

  /** Follows a folder's rename, so that its deleted files would be restored under the new name. */
  public synchronized void moved(FilePath fromFolder, FilePath toFolder) throws IOException {
    List<FilePath> beneath =
        files.tailMap(fromFolder, false).keySet().stream()
            .takeWhile(path -> path.within(fromFolder) && !fromFolder.equals(toFolder))
            .toList();
    for (FilePath from : beneath) {
      FilePath to = from.moved(fromFolder, toFolder);
      if (!files.containsKey(to)) {
        List<FilePath> repositories = new ArrayList<>(files.getOrDefault(from, List.of()));
        repositories.removeIf(at -> !at.within(fromFolder));
        repositories.replaceAll(at -> at.moved(fromFolder, toFolder));
        repositories.addAll(EnclosingRepositories.explaining(project, to));
        add(to, repositories, copy(from));
        forget(from);
      }
    }
  }

  /** Puts a file back, with its mode and time, if its name is free. Returns whether it did. */
  public synchronized boolean putBack(FilePath path) throws IOException {
    Optional<FileVersion> saved = saved(path);
    if (saved.isEmpty() || FileRestore.attempt(saved.get(), path) != RestoreOutcome.RESTORED) {
      return false;
    }
    forget(path);
    return true;
  }

  /**
   * Restores each absent file whose deletion no commit explains, and holds that deletion. Where it
   * cannot be restored, the saved version is held instead. Returns the paths of both kinds.
   */
  public synchronized List<FilePath> finish(Provenance provenance, HeldFiles held)
      throws IOException {
    if (lock.isEmpty()) {
      return List.of();
    }
    try (Fd _ = lock.get()) {
      List<FilePath> gone = removedRepositories();
      List<FilePath> unexplained = new ArrayList<>();
      for (FilePath path : List.copyOf(files.keySet())) {
        Optional<FileVersion> saved = saved(path);
        if (saved.isPresent()
            && !path.name().equals(".git") // it only shows that a work tree was removed
            && !path.withinAny(gone)
            && !isReplaced(path)
            && Blob.read(copy(path)).filter(old -> provenance.explainsDeletion(path, old)).isEmpty()
            && restore(path, saved.get(), held)) {
          unexplained.add(path);
        }
      }
      try (Fd _ = FolderLock.await(folder.parent())) {
        // first, so that a partial set of records is never read
        NoFollowDirs.remove(folder.child(RUN));
        NoFollowDirs.removeTree(folder);
      }
      return unexplained;
    } finally {
      files.clear();
      lock = Optional.empty();
    }
  }

  /** Git leaves an empty folder behind when it removes a submodule. */
  private List<FilePath> removedRepositories() {
    List<FilePath> all = files.values().stream().flatMap(List::stream).distinct().toList();
    List<FilePath> removed = new ArrayList<>(EnclosingRepositories.gone(all));
    for (FilePath folder : all) {
      if (files.containsKey(folder.child(".git"))
          && !folder.equals(project.root())
          && EnclosingRepositories.isEmpty(folder)) {
        removed.add(folder);
      }
    }
    return removed;
  }

  /** Runs {@link #finish} for the project's killed runs. With none, it costs one folder listing. */
  public static void recover(HostEnvironment host, Project project, Diagnostics diagnostics) {
    for (NoFollowFiles.Entry run : NoFollowFiles.listIfPossible(SavedFiles.home(project))) {
      DeletedFiles deleted = new DeletedFiles(project, run.name());
      try {
        if (deleted.takeOver()) {
          deleted.finishKilled(host, diagnostics);
        }
      } catch (IOException e) {
        throw new BermException(
            "put back the files that run " + run.name() + " deleted",
            e,
            "their copies are in " + deleted.folder + "; make room or check the permissions");
      }
    }
  }

  /** The killed run's grants are unknown, so no remote on this machine is trusted. */
  private void finishKilled(HostEnvironment host, Diagnostics diagnostics) throws IOException {
    String run = folder.name();
    try (Provenance provenance = new Provenance(host, project, _ -> true)) {
      for (FilePath path : finish(provenance, new HeldFiles(project, run))) {
        String outcome =
            isReplaced(path)
                ? "it is back, and the run's change is held"
                : "it cannot be put back, so its content is held";
        diagnostics.report(
            "run %s, which was killed, deleted %s; %s: see berm diff %s"
                .formatted(run, path, outcome, run));
      }
    }
  }

  /** Locks and reads the folder, unless its run lives or is another project's. */
  private synchronized boolean takeOver() throws IOException {
    lock = isForeign() ? Optional.empty() : FolderLock.ifFree(folder);
    if (lock.isEmpty()) {
      return false;
    }
    if (isForeign()) { // its run may have begun and died since the first look
      lock.get().close();
      return false;
    }
    if (Stat.exists(folder.child(RUN))) {
      for (NoFollowFiles.Entry entry : NoFollowFiles.list(folder)) {
        if (entry.name().endsWith(RECORD)) {
          Map<String, Object> record = StateFile.read(folder.child(entry.name()));
          files.put(
              FilePath.of(String.valueOf(record.get("path"))),
              StateFile.paths(record, "repositories"));
        }
      }
    }
    return true;
  }

  private boolean isForeign() {
    Object root = StateFile.read(folder.child(RUN)).get("project");
    return root != null && !root.equals(project.root().toString());
  }

  private static boolean restore(FilePath path, FileVersion saved, HeldFiles held)
      throws IOException {
    RestoreOutcome result = FileRestore.attempt(saved, path);
    if (result == RestoreOutcome.BLOCKED) {
      held.hold(path, saved);
    } else if (result == RestoreOutcome.RESTORED) {
      if (held.version(path).isEmpty()) { // else the run wrote the file anew after deleting it
        held.holdDeletion(path);
      }
      held.rebase(path);
    }
    return result != RestoreOutcome.TAKEN;
  }

  private static boolean isReplaced(FilePath path) {
    return Stat.of(path).filter(stat -> !stat.isFolder()).isPresent()
        && ResolvedPath.real(path.parent()).equals(path.parent());
  }

  private void add(FilePath path, List<FilePath> repositories, FilePath content)
      throws IOException {
    write(record(path), Json.object("path", path, "repositories", repositories));
    NoFollowDirs.replace(content, copy(path));
    files.put(path, repositories);
  }

  private static void write(FilePath file, Map<String, Object> fields) throws IOException {
    NoFollowFiles.replace(file, StateFile.encode(fields));
  }

  private FilePath copy(FilePath path) {
    return SavedFiles.copy(folder, path);
  }

  private FilePath record(FilePath path) {
    return folder.child(copy(path).name() + RECORD);
  }
}
