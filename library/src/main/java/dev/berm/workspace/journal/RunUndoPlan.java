package dev.berm.workspace.journal;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.GitPath;
import dev.berm.git.filter.GitPathKind;
import dev.berm.os.Diagnostics;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.workspace.apply.GitUndo;
import dev.berm.workspace.apply.RunUndo;
import dev.berm.workspace.overlay.ChangeSelection;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.PathChange;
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
import java.util.OptionalInt;
import java.util.Set;

/** The changes that would take a run back to the end of a step, against the host as it is now. */
final class RunUndoPlan {
  private final ChangeStore store;
  private final List<FilePath> roots;
  private final List<FilePath> stores;
  private final Map<FilePath, Stat> found = new HashMap<>();
  private final Set<FilePath> unsaved = new HashSet<>();
  private final Set<FilePath> staleLocks = new HashSet<>();
  private final int cut;
  private final int position;
  private final UndoMarks marks;
  private final GitUndo git;
  private final List<PathChange> changes;

  /** Step zero is the run's start. What is taken back will be held in {@code held}. */
  RunUndoPlan(RunJournal journal, int toStep, ChangeStore store) {
    this.cut = journal.gateNumber(toStep);
    this.position = journal.log.records;
    this.marks = journal.undone;
    VersionLookup lookup = new VersionLookup(journal);
    Planning planning = new Planning(journal, lookup);
    this.store = store;
    this.roots = FilePath.outermost(journal.log.roots);
    this.stores = lookup.stores();
    Map<FilePath, FileVersion> left = planning.left;
    this.git =
        new GitUndo(
            store, journal.refUpdatesAfter(cut), path -> Optional.ofNullable(left.get(path)));
    this.changes = git.reconcile(planning.compareAll(), found);
  }

  /** Sorted by path. */
  List<PathChange> changes() {
    return changes;
  }

  /** Whether a change is in conflict because the version to restore was not saved. */
  boolean isUnsaved(PathChange change) {
    return unsaved.contains(change.path());
  }

  void undo(List<PathChange> chosen, Diagnostics diagnostics) {
    removeStaleLocks();
    git.carryOut(
        chosen,
        found,
        files ->
            RunUndo.run(
                store,
                roots,
                staleLocks.isEmpty()
                    ? files
                    : files.stream().filter(change -> !staleLocks.contains(change.path())).toList(),
                found,
                stores,
                diagnostics));
    marks.add(
        chosen.size() == changes.size()
            ? List.of(FilePath.ROOT)
            : chosen.stream().map(PathChange::path).toList(),
        cut,
        position);
  }

  /** Git leaves its locks when it is killed with the run, and the undo must take those itself. */
  private void removeStaleLocks() {
    for (FilePath lock : staleLocks) {
      try {
        if (Stat.of(lock).filter(requireNonNull(found.get(lock))::isSameFile).isPresent()) {
          NoFollowDirs.remove(lock);
        }
      } catch (Errno e) {
        throw new BermException("remove " + lock, e, "remove it yourself, since its git has ended");
      }
    }
  }

  /** Holds the journal only while it is needed, since that may be large. */
  private final class Planning {
    final RunJournal journal;
    final VersionLookup versions;
    final List<PathChange> planned = new ArrayList<>();
    final Map<FilePath, FileVersion> left = new HashMap<>();
    final Set<FilePath> restoredFolders = new HashSet<>();
    final Deque<FilePath> opened = new ArrayDeque<>();

    Planning(RunJournal journal, VersionLookup lookup) {
      this.journal = journal;
      this.versions = lookup;
    }

    List<PathChange> compareAll() {
      try {
        try {
          versions.copyAmbiguous();
          for (FilePath path : journal.paths()) {
            compare(path);
          }
          List<PathChange> known = List.copyOf(planned);
          for (PathChange change : known) {
            if (isFolder(change.before()) && !isFolder(change.after())) {
              addNewcomers(change.path(), known);
            }
          }
        } finally {
          for (FilePath closed : opened) {
            NoFollowDirs.setMode(closed, requireNonNull(found.get(closed)).mode());
          }
        }
      } catch (IOException e) {
        throw new BermException(
            "prepare the undo of run " + journal.run(),
            e,
            "make room in " + journal.project.state() + ", and open any closed folder with chmod");
      }
      planned.sort(Comparator.comparing(PathChange::path));
      return planned;
    }

    void compare(FilePath path) throws IOException {
      List<PathEdit> edits = journal.history(path);
      Optional<Stat> now = versions.onHost(path);
      now.ifPresent(stat -> found.put(path, stat));
      if (now.isPresent()
          && now.get().kind() == Stat.Kind.FOLDER
          && (now.get().mode() & 0500) != 0500) {
        NoFollowDirs.reopen(path); // the run closed it, and its content must be seen
        opened.push(path);
      }
      int kept = 0;
      while (kept < edits.size() && edits.get(kept).step <= cut) {
        kept++;
      }
      int unmarked = journal.unmarked(path, edits);
      if (unmarked <= kept) {
        return;
      }
      OptionalInt inForce = versions.editsInEffect(path, edits, unmarked, now);
      int standing = inForce.orElse(unmarked);
      if (standing <= kept) {
        return;
      }
      boolean conflict =
          inForce.isEmpty()
              || edits.subList(kept + 1, standing).stream().anyMatch(edit -> edit.followsUser);
      FileState target = edits.get(kept).before;
      FileState result = edits.get(standing - 1).after;
      // A lock, a temporary file or a file that was only opened is the user's to change since.
      if (target.differsFrom(result) || !conflict) {
        add(path, now.map(stat -> FileVersion.of(path, stat)), target, result, conflict);
      }
    }

    void add(
        FilePath path,
        Optional<FileVersion> host,
        FileState target,
        FileState result,
        boolean conflict) {
      Optional<FileVersion> earlier =
          target.exists() ? versions.find(path, target) : Optional.empty();
      Optional<FilePath> gitFolder = journal.gitFolder(path, target.isFolder() || isFolder(host));
      if (target.exists() && earlier.isEmpty()) {
        unsaved.add(path);
        FileVersion lost =
            new FileVersion(target.kind(), target.permissions(), target.size(), path);
        planned.add(new PathChange(path, host, Optional.of(lost), gitFolder, false, true));
        return;
      }
      if (gitFolder.isPresent()
          && path.name().endsWith(".lock")
          && host.isPresent()
          && !isFolder(host)
          && !target.exists()
          && !conflict
          && !journal.folder.isLive()) {
        staleLocks.add(path);
      }
      if (target.kind() == Stat.Kind.SOCKET) { // only its server can make it
        earlier = Optional.empty();
      }
      if (host.isPresent()
          && earlier.isPresent()
          && host.get().sameContent(earlier.get(), VersionLookup.indexOf(path))
          && FileContents.sameAttributes(path, earlier.get().content())) {
        FileVersion same = host.get();
        earlier =
            Optional.of(new FileVersion(same.kind(), target.permissions(), same.size(), path));
      }
      if (host.equals(earlier)) {
        return;
      }
      if (gitFolder.isPresent()
          && result.exists()
          && GitPath.in(gitFolder.get(), path).kind() != GitPathKind.OBJECT) {
        versions.find(path, result).ifPresent(version -> left.put(path, version));
      }
      if (gitFolder.isPresent() && GitPath.in(gitFolder.get(), path).kind() == GitPathKind.INDEX) {
        earlier = earlier.map(versions::spare);
      }
      if (isFolder(earlier)) {
        restoredFolders.add(path);
      }
      planned.add(new PathChange(path, host, earlier, gitFolder, false, conflict || !hasWay(path)));
    }

    /** The folder that a path goes into must be there, or come back. A root always may. */
    boolean hasWay(FilePath path) {
      FilePath parent = path.parent();
      return versions.isFolder(parent)
          || restoredFolders.contains(parent)
          || journal.log.roots.stream().anyMatch(root -> path.within(root) && !Stat.exists(root));
    }

    /** What the user has put into a folder that would go. The gate does not see sockets made. */
    void addNewcomers(FilePath folder, List<PathChange> known) {
      for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
        FilePath path = folder.child(entry.name());
        Optional<Stat> stat = ChangeSelection.has(known, path) ? Optional.empty() : Stat.of(path);
        if (stat.isPresent()) {
          boolean isFolder = entry.kind() == Stat.Kind.FOLDER;
          found.put(path, stat.get());
          planned.add(
              new PathChange(
                  path,
                  Optional.of(FileVersion.of(path, stat.get())),
                  Optional.empty(),
                  journal.gitFolder(path, isFolder),
                  false,
                  entry.kind() != Stat.Kind.SOCKET));
          if (isFolder) {
            addNewcomers(path, known);
          }
        }
      }
    }
  }

  private static boolean isFolder(Optional<FileVersion> version) {
    return version.isPresent() && version.get().isFolder();
  }
}
