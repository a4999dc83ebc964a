package dev.berm.changes;

import dev.berm.git.GitObjects;
import dev.berm.git.LogEdit;
import dev.berm.git.RefEdit;
import dev.berm.git.RefFiles;
import dev.berm.git.RefStore;
import dev.berm.git.RefView;
import dev.berm.git.RefWriter;
import dev.berm.sys.Contents;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Flush;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Writes held edits into the layers as git's own files, for a run that continues on them. */
final class GitLaying {
  private final Held held;
  private final Modes modes;
  private final Flush flush = new Flush();

  private GitLaying(Held held) throws IOException {
    this.held = held;
    this.modes = new Modes(held.folder());
  }

  private static FilePath mark(Held held) {
    return Settling.launchFolder(held).child("laying");
  }

  /** If so, no run has started, and what the layers have of the edits means nothing. */
  static boolean wasCutShort(Held held) {
    return Stat.exists(mark(held));
  }

  /** The edits stay on record, and the run's own will be added to them. */
  static void forRun(Held held) throws IOException {
    GitRecord record = GitRecord.of(held);
    if (record.folders().isEmpty()) {
      return;
    }
    GitLaying laying = new GitLaying(held);
    ExactFiles.create(mark(held)).close();
    laying.flush.add(mark(held));
    laying.flush.run();
    Baseline baseline = new Baseline(held.folder());
    List<GitEdits> rebased = new ArrayList<>();
    for (GitEdits edits : record.edits()) {
      Optional<Layer> layer = held.layerOf(edits.folder());
      Optional<RefStore> host = readable(edits.folder());
      rebased.add(
          layer.isEmpty() || host.isEmpty()
              ? edits
              : laying.lay(
                  layer.get(),
                  new GitPlan(edits, record, List.of(layer.get().held(edits.folder())), false),
                  host.get(),
                  baseline));
    }
    baseline.save(laying.flush);
    GitRecord.of(rebased).save(held);
    ExactFiles.remove(mark(held));
    laying.flush.addName(mark(held));
    laying.flush.run();
  }

  private static Optional<RefStore> readable(FilePath git) {
    try {
      return Optional.of(RefStore.of(git));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /** The run goes on where it was, whatever the user has checked out since. */
  private GitEdits lay(Layer layer, GitPlan plan, RefStore host, Baseline baseline)
      throws IOException {
    GitEdits edits = plan.edits();
    FilePath git = edits.folder();
    Map<String, RefEdit> refs = new TreeMap<>();
    Stream.concat(plan.riders().stream(), plan.moves().values().stream())
        .forEach(edit -> refs.put(edit.name(), edit));
    if (!plan.follows()) {
      LogEdit log =
          Optional.ofNullable(edits.refs().get(RefFiles.HEAD))
              .map(RefEdit::log)
              .orElse(LogEdit.NONE);
      refs.put(
          RefFiles.HEAD,
          new RefEdit(
              RefFiles.HEAD, host.value(RefFiles.HEAD), Optional.of(edits.to().head()), log));
    } else if (edits.moves(RefFiles.HEAD)) {
      refs.putIfAbsent(
          RefFiles.HEAD,
          new RefEdit(
              RefFiles.HEAD,
              host.value(RefFiles.HEAD),
              Optional.of(edits.to().head()),
              LogEdit.NONE));
    }
    for (Change object :
        new KeptObjects(KeptObjects.folderOf(held), edits.common()).lost(edits.outermost())) {
      if (!Version.isFolder(object.after())) {
        copy(layer, git, object.path(), object.after().map(Version::content));
      }
    }
    RefView view = host.view().copy();
    boolean conflict = plan.paths().stream().anyMatch(plan::isConflict);
    for (Map.Entry<String, Optional<byte[]>> file :
        write(layer, git, host, refs.values()).entrySet()) {
      file.getValue()
          .ifPresentOrElse(
              content -> view.put(file.getKey(), content), () -> view.remove(file.getKey()));
      if (conflict) { // it stays one even if the run leaves refs that can be held only as files
        baseline.set(git.resolve(file.getKey()), Stamp.CHANGED);
      }
    }
    RefsAtLaunch.set(held, git, view, flush);
    Optional<GitEdits.Index> index =
        edits.index().filter(_ -> !plan.follows() || plan.changesIndex());
    if (index.isPresent() && plan.follows() && !plan.isConflict(plan.indexPath())) {
      index =
          Optional.of(
              new GitEdits.Index(
                  plan.hostIndex(),
                  plan.newIndex(
                      Settling.launchFolder(held).child(Baseline.name(git) + ".merged"))));
    }
    if (index.isPresent()) {
      copy(layer, git, plan.indexPath(), index.get().after());
    }
    return edits.with(edits.refs().values(), index);
  }

  /**
   * Moves edits into a repository that only a layer has: an undo took the rest of it from the host
   * after an earlier one had taken these. Returns the record that is left.
   */
  static GitRecord intoHeldRepositories(Held held) throws IOException {
    GitRecord record = GitRecord.of(held);
    List<GitEdits> left = new ArrayList<>();
    for (GitEdits edits : record.edits()) {
      FilePath git = edits.folder();
      Optional<Layer> layer =
          held.layerOf(git).filter(own -> !Stat.exists(git) && own.nearest(git).equals(git));
      Optional<RefStore> store = layer.flatMap(own -> readable(own.held(git)));
      if (store.isEmpty()) {
        left.add(edits);
        continue;
      }
      GitLaying laying = new GitLaying(held);
      laying.write(layer.orElseThrow(), git, store.get(), edits.refs().values());
      if (edits.index().isPresent()) {
        laying.copy(
            layer.orElseThrow(), git, git.child(GitEdits.INDEX), edits.index().get().after());
      }
      laying.flush.run();
    }
    if (left.size() == record.folders().size()) {
      return record;
    }
    GitRecord.of(left).save(held);
    return GitRecord.of(held);
  }

  private Map<String, Optional<byte[]>> write(
      Layer layer, FilePath git, RefStore store, Collection<RefEdit> edits) throws IOException {
    List<RefEdit> all = new ArrayList<>(edits);
    edits.stream()
        .filter(edit -> edit.after().isPresent())
        .flatMap(edit -> store.clashesWith(edit.name()).stream())
        .forEach(
            name -> all.add(new RefEdit(name, store.value(name), Optional.empty(), LogEdit.NONE)));
    FilePath common = RefFiles.commonFolder(git).child(ObjectChanges.FOLDER);
    Map<String, Optional<byte[]>> files;
    try (GitObjects objects =
        new GitObjects(
            common.within(layer.top()) ? List.of(layer.held(common), common) : List.of(common))) {
      files = RefWriter.files(store, all, objects);
    }
    for (Map.Entry<String, Optional<byte[]>> file : files.entrySet()) {
      FilePath path = git.resolve(file.getKey());
      if (clear(layer, git, path, file.getValue().isPresent())) {
        ExactFiles.replace(layer.held(path), out -> out.write(file.getValue().orElseThrow()));
        Entries.setMode(layer.held(path), modeOf(layer, git) & 0666);
      }
    }
    return files;
  }

  private void copy(Layer layer, FilePath git, FilePath path, Optional<FilePath> content)
      throws IOException {
    if (path.within(layer.top()) && clear(layer, git, path, content.isPresent())) {
      Contents.copy(content.orElseThrow(), layer.held(path), modeOf(layer, git) & 0666);
    }
  }

  /** Makes room in the layer for a file, or else hides the host's. Returns which. */
  private boolean clear(Layer layer, FilePath git, FilePath path, boolean forFile)
      throws IOException {
    FilePath own = layer.held(path);
    FilePath nearest = layer.nearest(path);
    boolean covered = !nearest.equals(path) && !Stat.is(layer.held(nearest), Stat.Kind.FOLDER);
    if (covered && !forFile) {
      return false;
    }
    if (covered || nearest.equals(path)) {
      Entries.removeTree(layer.held(nearest));
    }
    layer.makeWayTo(git.child(RefFiles.HEAD), modes);
    makeFolders(own.parent(), modeOf(layer, git));
    if (!forFile && Stat.exists(path)) {
      Entries.makeWhiteout(own);
    }
    flush.add(own);
    return forFile;
  }

  private static int modeOf(Layer layer, FilePath git) {
    return Stat.of(layer.held(git)).map(Stat::mode).orElse(0700) & 0777;
  }

  private void makeFolders(FilePath folder, int mode) throws Errno {
    if (!Stat.exists(folder)) {
      makeFolders(folder.parent(), mode);
      Entries.makeFolder(folder);
      Entries.setMode(folder, mode);
      flush.add(folder);
    }
  }
}
