package dev.berm.changes;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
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
import java.util.function.Consumer;

/** The changes that would take one apply back, as they stand against the host now. */
public final class Undoing {
  private final Held held;
  private final Journal apply;
  private final FilePath store;
  private final GitReversal git;
  private final List<Change> files = new ArrayList<>();
  private final List<Change> changes;
  private final Map<FilePath, Stat> found = new HashMap<>();
  private final Set<FilePath> paths = new HashSet<>();
  private final Set<FilePath> newFolders = new HashSet<>();

  public Undoing(Held held, String name) {
    this.held = held;
    FilePath folder = History.folder(held.project(), held.name(), name);
    this.apply = Journal.read(held.project(), folder).orElseThrow();
    this.store = apply.old(0).parent();
    this.git = new GitReversal(held, folder);
    Set<FilePath> undone = History.undone(folder);
    undone.addAll(GitOutcome.writtenBy(folder));
    List<Step> steps = apply.steps();
    List<String> stamps = apply.stamps(Journal.DONE);
    Deque<FilePath> opened = new ArrayDeque<>();
    try {
      for (int i = 0; i < steps.size(); i++) {
        Step step = steps.get(i);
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
            ExactFiles.reopen(step.path()); // the apply closed it, and its content must be seen
            opened.push(step.path());
          }
        }
      }
      for (Change change : List.copyOf(files)) {
        if (Version.isFolder(change.before()) && !Version.isFolder(change.after())) {
          addNewcomers(change.path(), change.gitFolder());
        }
      }
      for (FilePath closed : opened) {
        Entries.setMode(closed, requireNonNull(found.get(closed)).mode());
      }
    } catch (IOException e) {
      throw new BermException("look into a closed folder", e, "open it with chmod");
    }
    paths.clear();
    files.sort(Comparator.comparing(Change::path));
    changes = git.reconcile(files, found);
    files.clear();
  }

  /** Git's objects stay: the host may have made a branch or a stash that needs them. */
  static boolean passesOver(Step step) {
    if (!step.getsFile() && !step.getsFolder()) {
      return false; // those that went with their repository come back
    }
    return step.onlyOpens()
        || (!step.gitFolder().isRoot() && ObjectChanges.isOnlyAdded(step.path(), step.gitFolder()));
  }

  private boolean goesWithItsRepository(Step object) {
    return newFolders.contains(ObjectChanges.repositoryOf(object.path(), object.gitFolder()));
  }

  private void reverse(Step step, int number, String stamp) {
    FilePath path = step.path();
    boolean reachable =
        Stat.is(path.parent(), Stat.Kind.FOLDER)
            && (!paths.contains(path.parent()) || isFolder(path.parent()));
    Optional<Stat> stat = reachable ? Stat.of(path) : Optional.empty();
    stat.ifPresent(present -> found.put(path, present));
    Optional<Version> host = stat.map(present -> Version.of(path, present));
    Optional<FilePath> gitFolder = Optional.of(step.gitFolder()).filter(folder -> !folder.isRoot());
    Optional<Version> earlier =
        step.hadFolder() || (step.hadFile() && Stat.exists(apply.old(number)))
            ? Optional.of(Version.numbered(step.before(), step.beforeMode(), 0, store, number))
            : Optional.empty();
    boolean conflict;
    if (host.isEmpty() && earlier.isEmpty()) {
      conflict = false;
    } else if (step.getsFolder()) {
      conflict = !Stamp.of(stat).equals(Stamp.ofFolder(step.afterMode()));
    } else {
      Place place = Place.of(path, gitFolder);
      conflict =
          (!reachable && !paths.contains(path.parent()))
              || !(Stamp.of(stat).equals(stamp)
                  || isAsApplied(step, place, host)
                  || place.isScratch());
    }
    files.add(new Change(path, host, earlier, gitFolder, false, conflict));
  }

  private static boolean isAsApplied(Step step, Place place, Optional<Version> host) {
    Optional<Version> applied =
        Stat.of(step.source())
            .filter(_ -> step.getsFile())
            .map(source ->
                new Version(step.after(), step.afterMode(), source.size(), step.source()));
    return applied.isPresent() && place.same(host, applied);
  }

  private boolean isFolder(FilePath path) {
    Stat stat = found.get(path);
    return stat != null && stat.kind() == Stat.Kind.FOLDER;
  }

  /** What the host has put into a folder that would go. */
  private void addNewcomers(FilePath folder, Optional<FilePath> git) {
    for (ExactFiles.Entry entry : ExactFiles.listIfPossible(folder)) {
      FilePath path = folder.child(entry.name());
      Optional<Stat> stat = Stat.of(path);
      if (!paths.contains(path) && stat.isPresent()) {
        found.put(path, stat.get());
        files.add(
            new Change(
                path,
                Optional.of(Version.of(path, stat.get())),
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
  public List<Change> changes() {
    return changes;
  }

  /** Carries out some of the changes, none of them in conflict: all or none. */
  public void undo(List<Change> chosen, Consumer<String> tell) {
    git.carryOut(
        chosen,
        found,
        steps -> new Transaction(Journal.of(held, steps, found, apply.name()), tell).run());
  }
}
