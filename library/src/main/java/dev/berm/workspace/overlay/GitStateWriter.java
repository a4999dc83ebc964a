package dev.berm.workspace.overlay;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.RefEdit;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.RefView;
import dev.berm.git.format.RefWriter;
import dev.berm.git.format.ReflogEdit;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.SyncBatch;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Writes held edits into the layers as git's own files, for a run that continues on them. */
final class GitStateWriter {
  private final ChangeStore held;
  private final SavedPermissions permissions;
  private final SyncBatch batch = new SyncBatch();

  private GitStateWriter(ChangeStore held) throws IOException {
    this.held = held;
    this.permissions = new SavedPermissions(held.folder());
  }

  private static FilePath mark(ChangeStore held) {
    return held.launch().folder().child("laying");
  }

  /** If so, no run has started, and the files written so far are to be removed. */
  static boolean wasCutShort(ChangeStore held) {
    return Stat.exists(mark(held));
  }

  /** The edits stay stored too, and the new run's will be appended to them. */
  static void forRun(ChangeStore held) throws IOException {
    StoredGitEdits record = StoredGitEdits.of(held);
    if (record.folders().isEmpty()) {
      return;
    }
    GitStateWriter writer = new GitStateWriter(held);
    NoFollowFiles.create(mark(held)).close();
    writer.batch.add(mark(held));
    writer.batch.run();
    Baseline baseline = new Baseline(held.folder());
    List<GitEdits> rebased = new ArrayList<>();
    for (GitEdits edits : record.edits()) {
      Optional<UpperDir> layer = held.layerOf(edits.folder());
      Optional<RefStore> host = RefStore.ifReadable(edits.folder());
      if (layer.isEmpty() || host.isEmpty()) {
        rebased.add(edits);
        continue;
      }
      GitPlan plan = new GitPlan(edits, record, List.of(layer.get().pathOf(edits.folder())), false);
      rebased.add(writer.writeRepository(layer.get(), plan, host.get(), baseline));
    }
    baseline.save(writer.batch);
    StoredGitEdits.of(rebased).save(held);
    NoFollowDirs.remove(mark(held));
    writer.batch.addName(mark(held));
    writer.batch.run();
  }

  /** The run continues on its own HEAD, whatever the user has checked out since. */
  private GitEdits writeRepository(UpperDir dir, GitPlan plan, RefStore host, Baseline baseline)
      throws IOException {
    GitEdits edits = plan.edits();
    FilePath git = edits.folder();
    Map<String, RefEdit> refs = new TreeMap<>();
    Stream.concat(plan.incidentalEdits().stream(), plan.moves().values().stream())
        .forEach(edit -> refs.put(edit.name(), edit));
    Optional<String> after = Optional.of(edits.to().head());
    RefEdit head = new RefEdit(RefFiles.HEAD, host.value(RefFiles.HEAD), after, ReflogEdit.NONE);
    if (!plan.indexApplies()) {
      refs.put(RefFiles.HEAD, head.withLog(edits.refs().getOrDefault(RefFiles.HEAD, head).log()));
    } else if (edits.moves(RefFiles.HEAD)) {
      refs.putIfAbsent(RefFiles.HEAD, head);
    }
    for (PathChange object : UndoObjects.lost(UndoObjects.folderOf(held), List.of(edits))) {
      if (!FileVersion.isFolder(object.after())) {
        copy(dir, git, object.path(), object.after().map(FileVersion::content));
      }
    }
    RefView view = host.view().copy();
    boolean conflict = plan.paths().stream().anyMatch(plan::isConflict);
    Map<String, Optional<byte[]>> written = write(dir, git, host, refs.values());
    written.forEach((name, content) ->
        content.ifPresentOrElse(bytes -> view.put(name, bytes), () -> view.remove(name)));
    if (conflict) { // even if the run leaves refs that can be held only as files
      written.keySet().forEach(name -> baseline.set(git.resolve(name), StatFingerprint.CHANGED));
    }
    held.launch().setRefs(git, view, batch);
    Optional<GitEdits.IndexEdit> index =
        edits.index().filter(_ -> !plan.indexApplies() || plan.changesIndex());
    if (index.isPresent() && plan.indexApplies() && !plan.isConflict(plan.indexPath())) {
      FilePath draft = held.launch().folder().child(StateFile.nameFor(git) + ".merged");
      index = Optional.of(new GitEdits.IndexEdit(plan.hostIndex(), plan.newIndex(draft)));
    }
    if (index.isPresent()) {
      copy(dir, git, plan.indexPath(), index.get().after());
    }
    return edits.with(edits.refs().values(), index);
  }

  /**
   * Writes edits into a repository that only a layer has. That happens when one undo took the edits
   * from the host, and a later one the rest of the repository. Returns the remaining edits.
   */
  static StoredGitEdits intoHeldRepositories(ChangeStore held) throws IOException {
    StoredGitEdits record = StoredGitEdits.of(held);
    List<GitEdits> left = new ArrayList<>();
    for (GitEdits edits : record.edits()) {
      FilePath git = edits.folder();
      Optional<UpperDir> layer = held.layerOf(git).filter(own -> !Stat.exists(git) && own.has(git));
      Optional<RefStore> store = layer.flatMap(own -> RefStore.ifReadable(own.pathOf(git)));
      if (layer.isEmpty() || store.isEmpty()) {
        left.add(edits);
        continue;
      }
      GitStateWriter writer = new GitStateWriter(held);
      writer.write(layer.get(), git, store.get(), edits.refs().values());
      if (edits.index().isPresent()) {
        writer.copy(layer.get(), git, git.child(GitEdits.INDEX), edits.index().get().after());
      }
      writer.batch.run();
    }
    if (left.size() == record.folders().size()) {
      return record;
    }
    StoredGitEdits.of(left).save(held);
    return StoredGitEdits.of(held);
  }

  private Map<String, Optional<byte[]>> write(
      UpperDir dir, FilePath git, RefStore store, Collection<RefEdit> edits) throws IOException {
    List<RefEdit> all = new ArrayList<>(edits);
    edits.forEach(edit -> all.addAll(store.deletionsFor(edit)));
    FilePath common = RefFiles.commonFolder(git).child(ObjectChanges.FOLDER);
    Map<String, Optional<byte[]>> files;
    try (GitObjects objects =
        new GitObjects(
            common.within(dir.top()) ? List.of(dir.pathOf(common), common) : List.of(common))) {
      files = RefWriter.files(store, all, objects);
    }
    for (Map.Entry<String, Optional<byte[]>> file : files.entrySet()) {
      FilePath path = git.resolve(file.getKey());
      if (clear(dir, git, path, file.getValue().isPresent())) {
        NoFollowFiles.replace(dir.pathOf(path), file.getValue().orElseThrow());
        NoFollowDirs.setMode(dir.pathOf(path), modeOf(dir, git) & 0666);
      }
    }
    return files;
  }

  private void copy(UpperDir dir, FilePath git, FilePath path, Optional<FilePath> content)
      throws IOException {
    if (path.within(dir.top()) && clear(dir, git, path, content.isPresent())) {
      FileContents.copy(content.orElseThrow(), dir.pathOf(path), modeOf(dir, git) & 0666);
    }
  }

  /** Clears a path in the layer for a file and returns true, or else puts a whiteout there. */
  private boolean clear(UpperDir dir, FilePath git, FilePath path, boolean forFile)
      throws IOException {
    FilePath own = dir.pathOf(path);
    FilePath nearest = dir.nearest(path);
    boolean covered = !nearest.equals(path) && !Stat.isFolder(dir.pathOf(nearest));
    if (covered && !forFile) {
      return false;
    }
    if (covered || nearest.equals(path)) {
      NoFollowDirs.removeTree(dir.pathOf(nearest));
    }
    dir.makeParents(git.child(RefFiles.HEAD), permissions);
    makeFolders(own.parent(), modeOf(dir, git));
    if (!forFile && Stat.exists(path)) {
      NoFollowDirs.makeWhiteout(own);
    }
    batch.add(own);
    return forFile;
  }

  private static int modeOf(UpperDir dir, FilePath git) {
    return Stat.of(dir.pathOf(git)).map(Stat::permissions).orElse(0700);
  }

  private void makeFolders(FilePath folder, int mode) throws Errno {
    if (!Stat.exists(folder)) {
      makeFolders(folder.parent(), mode);
      NoFollowDirs.makeFolder(folder, mode);
      batch.add(folder);
    }
  }
}
