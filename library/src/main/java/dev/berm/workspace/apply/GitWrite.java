package dev.berm.workspace.apply;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.RefEdit;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefStore;
import dev.berm.git.format.RefWriter;
import dev.berm.git.format.ReflogEdit;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.StateFile;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.GitEdits;
import dev.berm.workspace.overlay.GitPlan;
import dev.berm.workspace.overlay.PathChange;
import dev.berm.workspace.overlay.StatFingerprint;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** The part of a plan that was chosen, and the changes to files that carry it out. */
final class GitWrite {
  private final GitPlan plan;
  private final FilePath git;
  private final Set<FilePath> chosen;
  private final boolean whole;
  private final NavigableMap<FilePath, PathChange> files = new TreeMap<>();
  private final Map<FilePath, Stat> found = new HashMap<>();
  private final List<RefEdit> applied = new ArrayList<>();
  private Optional<GitEdits.IndexEdit> index = Optional.empty();

  /** If all of the plan's changes are chosen, its incidental edits are written too. */
  GitWrite(GitPlan plan, Set<FilePath> chosen) {
    this.plan = plan;
    this.git = plan.edits().folder();
    this.chosen = chosen;
    this.whole = chosen.containsAll(plan.paths());
  }

  GitPlan plan() {
    return plan;
  }

  /** Whether the edit at a path is used up. */
  boolean consumes(FilePath path) {
    return whole || chosen.contains(path);
  }

  private List<RefEdit> edits() {
    List<RefEdit> edits = new ArrayList<>(whole ? plan.incidentalEdits() : List.of());
    plan.moves().values().stream()
        .filter(edit -> chosen.contains(plan.pathOf(edit.name())))
        .forEach(edits::add);
    return edits;
  }

  private boolean writesIndex() {
    return chosen.contains(plan.indexPath());
  }

  /** The files that git would lock. A ref beneath another ref's name has no folder for its lock. */
  Set<String> locks() {
    Set<String> refs = new TreeSet<>();
    edits().forEach(edit -> refs.add(edit.name()));
    Set<String> names = new TreeSet<>();
    if (!refs.isEmpty() && Stat.exists(git.resolve(RefFiles.TABLE_LIST))) {
      names.add(RefFiles.TABLE_LIST);
    } else if (!refs.isEmpty()) {
      refs.stream().filter(name -> !liesInRef(name, refs)).forEach(names::add);
      names.add(RefFiles.PACKED);
    }
    if (writesIndex()) {
      names.add(GitEdits.INDEX);
    }
    return names;
  }

  private boolean liesInRef(String name, Set<String> refs) {
    for (int slash = name.indexOf('/'); slash >= 0; slash = name.indexOf('/', slash + 1)) {
      String above = name.substring(0, slash);
      if (refs.contains(above) || Stat.is(git.resolve(above), Stat.Kind.FILE)) {
        return true;
      }
    }
    return false;
  }

  /**
   * Computes the changes to files. Call this under git's locks.
   *
   * @param objects those that the host will have
   */
  void prepare(GitObjects objects, FilePath scratch) throws IOException {
    RefStore host = RefStore.of(git);
    Map<String, RefEdit> edits = new TreeMap<>();
    edits().forEach(edit -> edits.put(edit.name(), edit));
    for (RefEdit edit : edits()) {
      FilePath path = plan.pathOf(edit.name());
      if (!host.value(edit.name()).equals(edit.before())) {
        throw Transaction.changedMeanwhile(path);
      }
      for (RefEdit deletion : host.deletionsFor(edit)) {
        String other = deletion.name();
        if (edits.putIfAbsent(other, deletion) == null && !plan.isConflict(path)) {
          throw new BermException(
              1, other + " is in the way of " + edit.name() + ", so nothing was done; name both");
        }
      }
    }
    for (RefEdit edit : edits.values()) {
      if (chosen.contains(plan.pathOf(edit.name()))
          || edit.after().filter(id -> lacks(objects, id)).isEmpty()) {
        applied.add(edit.withLog(exactLog(edit, host.log(edit.name()), objects)));
      }
    }
    applied.removeIf(RefEdit::isEmpty);
    for (Map.Entry<String, Optional<byte[]>> file :
        RefWriter.files(host, applied, objects).entrySet()) {
      FilePath path = git.resolve(file.getKey());
      FilePath draft = scratch.child(StateFile.nameFor(path));
      if (file.getValue().isPresent()) {
        NoFollowFiles.replace(draft, file.getValue().orElseThrow());
      }
      write(path, file.getValue().map(_ -> draft));
    }
    if (writesIndex()) {
      plan.dropStaleCache(objects);
      Optional<FilePath> next = plan.newIndex(scratch.child(StateFile.nameFor(plan.indexPath())));
      if (!StatFingerprint.at(plan.indexPath()).equals(StatFingerprint.of(plan.hostIndexStat()))) {
        throw Transaction.changedMeanwhile(plan.indexPath());
      }
      index = Optional.of(new GitEdits.IndexEdit(plan.hostIndex(), next));
      write(plan.indexPath(), next);
    }
  }

  /** Leaves out reflog lines whose objects are gone, on which "git fsck" would fail. */
  private static ReflogEdit exactLog(RefEdit edit, List<String> present, GitObjects objects) {
    if (edit.after().isEmpty()) {
      return ReflogEdit.between(present, List.of());
    }
    List<String> added =
        edit.log().added().stream()
            .filter(line ->
                Stream.of(ReflogEdit.oldId(line), ReflogEdit.newId(line))
                    .allMatch(id -> GitObjects.isId(id) && !lacks(objects, id)))
            .toList();
    return ReflogEdit.between(
        present, new ReflogEdit(edit.log().removed(), added).applyTo(present));
  }

  private static boolean lacks(GitObjects objects, String value) {
    return GitObjects.isId(value) && !ReflogEdit.isZero(value) && objects.lacks(value);
  }

  /** A ref's name may be an empty folder that git left, and its parent may have been a ref. */
  private void write(FilePath path, Optional<FilePath> content) {
    int mode = Stat.of(git).map(Stat::permissions).orElse(0700);
    if (content.isEmpty()) {
      if (!files.containsKey(path)) {
        put(path, Optional.empty());
      }
      return;
    }
    for (FilePath above = path.parent();
        !above.equals(git) && !Stat.isFolder(above);
        above = above.parent()) {
      put(above, Optional.of(new FileVersion(Stat.Kind.FOLDER, mode, 0, above)));
    }
    removeContent(path);
    int fileMode = Stat.of(path).filter(Stat::isFile).map(Stat::mode).orElse(mode & 0666);
    put(path, Optional.of(FileVersion.ofFile(content.get(), fileMode & 0777)));
  }

  private void removeContent(FilePath folder) {
    if (Stat.isFolder(folder)) {
      for (FilePath child : NoFollowDirs.children(folder)) {
        put(child, Optional.empty());
        removeContent(child);
      }
    }
  }

  private void put(FilePath path, Optional<FileVersion> after) {
    Optional<Stat> host = Stat.of(path);
    host.ifPresent(stat -> found.put(path, stat));
    Optional<FileVersion> before = host.map(stat -> FileVersion.of(path, stat));
    files.put(path, PathChange.inGit(plan.edits().outermost(), path, before, after));
  }

  Set<FilePath> paths() {
    return files.keySet();
  }

  /** Adds the changes to files, and what the host has at their paths, to those of a transaction. */
  void addTo(List<PathChange> changes, Map<FilePath, Stat> onHost) {
    changes.addAll(files.values());
    files.keySet().forEach(onHost::remove);
    onHost.putAll(found);
  }

  /** Exactly what the files do to the host. */
  GitEdits applied() {
    return plan.edits().with(applied, index);
  }
}
