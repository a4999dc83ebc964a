package dev.berm.workspace.apply;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.GitPath;
import dev.berm.git.filter.GitPathKind;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.ObjectChanges;
import dev.berm.workspace.overlay.PathChange;
import dev.berm.workspace.overlay.StatFingerprint;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The changes that would take one apply back, as they stand against the host now. */
public final class ApplyUndoPlan {
  private final ChangeStore held;
  private final ApplyJournal apply;
  private final FilePath store;
  private final GitUndo git;
  private final List<PathChange> files = new ArrayList<>();
  private final List<PathChange> changes;
  private final Map<FilePath, Stat> found = new HashMap<>();
  private final Set<FilePath> paths = new HashSet<>();
  private final Set<FilePath> newFolders = new HashSet<>();

  public ApplyUndoPlan(ChangeStore held, String name) {
    this.held = held;
    FilePath folder = ApplyHistory.folder(held.project(), held.name(), name);
    this.apply = ApplyJournal.read(held.project(), folder).orElseThrow();
    this.store = apply.old(0).parent();
    this.git = new GitUndo(held, folder);
    Set<FilePath> undone = ApplyHistory.undone(folder);
    undone.addAll(GitOutcome.writtenBy(folder));
    List<ApplyStep> steps = apply.steps();
    List<String> stamps = apply.stamps(ApplyJournal.DONE);
    Deque<FilePath> opened = new ArrayDeque<>();
    try {
      for (int i = 0; i < steps.size(); i++) {
        ApplyStep step = steps.get(i);
        if (undone.contains(step.path()) || step.onlyOpens()) {
          continue;
        }
        paths.add(step.path());
        if (step.makesFolder()) {
          newFolders.add(step.path());
        }
        if (passesOver(step) && !goesWithItsRepository(step)) {
          git.noteAdded(step.path(), step.source());
        } else {
          reverse(step, i, stamps.get(i));
          if (isFolder(step.path()) && (step.afterMode() & 0500) != 0500) {
            NoFollowDirs.reopen(step.path()); // the apply closed it, and its content must be seen
            opened.push(step.path());
          }
        }
      }
      for (PathChange change : List.copyOf(files)) {
        if (FileVersion.isFolder(change.before()) && !FileVersion.isFolder(change.after())) {
          addNewcomers(change.path(), change.gitFolder());
        }
      }
      for (FilePath closed : opened) {
        NoFollowDirs.setMode(closed, requireNonNull(found.get(closed)).mode());
      }
    } catch (IOException e) {
      throw new BermException("look into a closed folder", e, "open it with chmod");
    }
    paths.clear();
    files.sort(Comparator.comparing(PathChange::path));
    changes = git.reconcile(files, found);
    files.clear();
  }

  /** Git's objects stay: the host may have made a branch or a stash that needs them. */
  static boolean passesOver(ApplyStep step) {
    if (!step.getsFile() && !step.getsFolder()) {
      return false; // those that went with their repository come back
    }
    return step.onlyOpens()
        || (!step.gitFolder().isRoot()
            && GitPath.in(step.gitFolder(), step.path()).isContentAddressed());
  }

  private boolean goesWithItsRepository(ApplyStep object) {
    return newFolders.contains(ObjectChanges.repositoryOf(object.path(), object.gitFolder()));
  }

  private void reverse(ApplyStep step, int number, String stamp) {
    FilePath path = step.path();
    boolean reachable =
        Stat.is(path.parent(), Stat.Kind.FOLDER)
            && (!paths.contains(path.parent()) || isFolder(path.parent()));
    Optional<Stat> stat = reachable ? Stat.of(path) : Optional.empty();
    stat.ifPresent(present -> found.put(path, present));
    Optional<FileVersion> host = stat.map(present -> FileVersion.of(path, present));
    Optional<FilePath> gitFolder = Optional.of(step.gitFolder()).filter(folder -> !folder.isRoot());
    Optional<FileVersion> earlier =
        step.hadFolder() || (step.hadFile() && Stat.exists(apply.old(number)))
            ? Optional.of(FileVersion.numbered(step.before(), step.beforeMode(), 0, store, number))
            : Optional.empty();
    boolean conflict;
    if (host.isEmpty() && earlier.isEmpty()) {
      conflict = false;
    } else if (step.getsFolder()) {
      conflict = !StatFingerprint.of(stat).equals(StatFingerprint.ofFolder(step.afterMode()));
    } else {
      PathChange change = new PathChange(path, host, earlier, gitFolder, false, false);
      conflict =
          (!reachable && !paths.contains(path.parent()))
              || !(StatFingerprint.of(stat).equals(stamp)
                  || isAsApplied(step, change)
                  || change.gitKind() == GitPathKind.SCRATCH);
    }
    files.add(new PathChange(path, host, earlier, gitFolder, false, conflict));
  }

  private static boolean isAsApplied(ApplyStep step, PathChange change) {
    Optional<FileVersion> applied =
        Stat.of(step.source())
            .filter(_ -> step.getsFile())
            .map(source ->
                new FileVersion(step.after(), step.afterMode(), source.size(), step.source()));
    return applied.isPresent() && change.same(change.before(), applied);
  }

  private boolean isFolder(FilePath path) {
    Stat stat = found.get(path);
    return stat != null && stat.kind() == Stat.Kind.FOLDER;
  }

  /** What the host has put into a folder that would go. */
  private void addNewcomers(FilePath folder, Optional<FilePath> git) {
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
      FilePath path = folder.child(entry.name());
      Optional<Stat> stat = Stat.of(path);
      if (!paths.contains(path) && stat.isPresent()) {
        found.put(path, stat.get());
        files.add(
            new PathChange(
                path,
                Optional.of(FileVersion.of(path, stat.get())),
                Optional.empty(),
                git,
                false,
                true));
        if (entry.kind() == Stat.Kind.FOLDER) {
          addNewcomers(path, git);
        }
      }
    }
  }

  /** Sorted by path. */
  public List<PathChange> changes() {
    return changes;
  }

  /** Carries out some of the changes, none of them in conflict: all or none. */
  public void undo(List<PathChange> chosen, Diagnostics diagnostics) {
    git.carryOut(
        chosen,
        found,
        steps ->
            new Transaction(ApplyJournal.of(held, steps, found, apply.name()), diagnostics).run());
  }
}
