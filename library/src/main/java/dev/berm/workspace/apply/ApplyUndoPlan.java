package dev.berm.workspace.apply;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.GitPath;
import dev.berm.git.filter.GitPathKind;
import dev.berm.os.Diagnostics;
import dev.berm.workspace.overlay.ApplyFolders;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.ObjectChanges;
import dev.berm.workspace.overlay.OpenedFolders;
import dev.berm.workspace.overlay.PathChange;
import dev.berm.workspace.overlay.StatFingerprint;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The undo of one apply, from its journal. */
public final class ApplyUndoPlan extends UndoPlan {
  private final ApplyJournal apply;
  private final FilePath oldVersions;
  private final List<PathChange> files = new ArrayList<>();

  private final Set<FilePath> paths = new HashSet<>();
  private final Set<FilePath> newFolders = new HashSet<>();

  public ApplyUndoPlan(ChangeStore held, String name) {
    FilePath folder = ApplyFolders.of(held.project(), held.name(), name);
    super(held, Optional.of(folder));
    this.apply = ApplyJournal.read(held.project(), folder).orElseThrow();
    this.oldVersions = apply.old(0).parent();
    Set<FilePath> undone = ApplyHistory.undone(folder);
    undone.addAll(GitOutcome.writtenBy(folder));
    List<ApplyStep> steps = apply.steps();
    List<String> stamps = apply.stamps(ApplyJournal.DONE);
    try (OpenedFolders opened = new OpenedFolders()) {
      for (int i = 0; i < steps.size(); i++) {
        ApplyStep step = steps.get(i);
        if (undone.contains(step.path()) || step.onlyOpens()) {
          continue;
        }
        paths.add(step.path());
        if (step.makesFolder()) {
          newFolders.add(step.path());
        }
        if (staysOnUndo(step) && !goesWithItsRepository(step)) {
          git.noteAdded(step.path(), step.source());
        } else {
          reverse(step, i, stamps.get(i));
          if (isFolder(step.path()) && (step.afterMode() & 0500) != 0500) {
            opened.open(step.path(), requireNonNull(found.get(step.path())).mode(), 0700);
          }
        }
      }
      addUsersEntries(
          files,
          paths::contains,
          (parent, host) ->
              new PathChange(
                  host.path(),
                  Optional.of(host),
                  Optional.empty(),
                  parent.gitFolder(),
                  false,
                  true));
    } catch (IOException e) {
      throw new BermException("look into a closed folder", e, "open it with chmod");
    }
    paths.clear();
    git.planApply(files);
    files.clear();
  }

  /** Added objects stay, since the user may have made a branch or a stash that needs them. */
  static boolean staysOnUndo(ApplyStep step) {
    if (!step.getsFile() && !step.getsFolder()) {
      return false; // objects that were removed with their repository come back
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
        Stat.isFolder(path.parent()) && (!paths.contains(path.parent()) || isFolder(path.parent()));
    Optional<Stat> stat = reachable ? Stat.of(path) : Optional.empty();
    stat.ifPresent(present -> found.put(path, present));
    Optional<FileVersion> host = stat.map(present -> FileVersion.of(path, present));
    Optional<FilePath> gitFolder = Optional.of(step.gitFolder()).filter(folder -> !folder.isRoot());
    Optional<FileVersion> earlier =
        step.hadFolder() || (step.hadFile() && Stat.exists(apply.old(number)))
            ? Optional.of(
                FileVersion.numbered(step.before(), step.beforeMode(), 0, oldVersions, number))
            : Optional.empty();
    PathChange change = new PathChange(path, host, earlier, gitFolder, false, false);
    boolean conflict;
    if (host.isEmpty() && earlier.isEmpty()) {
      conflict = false;
    } else if (step.getsFolder()) {
      conflict = !StatFingerprint.of(stat).equals(StatFingerprint.ofFolder(step.afterMode()));
    } else {

      conflict =
          (!reachable && !paths.contains(path.parent()))
              || !(StatFingerprint.of(stat).equals(stamp)
                  || isAsApplied(step, change)
                  || change.gitKind() == GitPathKind.SCRATCH);
    }
    files.add(change.withConflict(conflict));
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
    return stat != null && stat.isFolder();
  }

  @Override
  public void undo(List<PathChange> chosen, Diagnostics diagnostics) {
    git.carryOut(
        chosen,
        steps ->
            new Transaction(ApplyJournal.of(store, steps, found, apply.name()), diagnostics).run());
  }
}
