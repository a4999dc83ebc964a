package dev.berm.journal;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.changes.Change;
import dev.berm.changes.GitReversal;
import dev.berm.changes.Held;
import dev.berm.changes.Selection;
import dev.berm.changes.TakeBack;
import dev.berm.changes.Version;
import dev.berm.git.GitFile;
import dev.berm.sys.Contents;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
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
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Consumer;

/** The changes that would take a run back to the end of a step, against the host as it is now. */
final class RunReversal {
  private final Held held;
  private final List<FilePath> roots;
  private final List<FilePath> stores;
  private final Map<FilePath, Stat> found = new HashMap<>();
  private final Set<FilePath> unsaved = new HashSet<>();
  private final Set<FilePath> staleLocks = new HashSet<>();
  private final int cut;
  private final int position;
  private final UndoMarks marks;
  private final GitReversal git;
  private final List<Change> changes;

  /** Step zero is the run's start. What is taken back will be held in {@code held}. */
  RunReversal(RunJournal journal, int toStep, Held held) {
    this.cut = journal.gateNumber(toStep);
    this.position = journal.replay.records;
    this.marks = journal.undone;
    Versions versions = new Versions(journal);
    Planning planning = new Planning(journal, versions);
    this.held = held;
    this.roots = FilePath.outermost(journal.replay.roots);
    this.stores = versions.stores();
    Map<FilePath, Version> left = planning.left;
    this.git =
        new GitReversal(
            held, journal.refUpdatesAfter(cut), path -> Optional.ofNullable(left.get(path)));
    this.changes = git.reconcile(planning.compareAll(), found);
  }

  /** Sorted by path. */
  List<Change> changes() {
    return changes;
  }

  /** Whether a change is in conflict because the version to restore was not saved. */
  boolean isUnsaved(Change change) {
    return unsaved.contains(change.path());
  }

  void undo(List<Change> chosen, Consumer<String> tell) {
    removeStaleLocks();
    git.carryOut(
        chosen,
        found,
        files ->
            TakeBack.run(
                held,
                roots,
                staleLocks.isEmpty()
                    ? files
                    : files.stream().filter(change -> !staleLocks.contains(change.path())).toList(),
                found,
                stores,
                tell));
    marks.add(
        chosen.size() == changes.size()
            ? List.of(FilePath.ROOT)
            : chosen.stream().map(Change::path).toList(),
        cut,
        position);
  }

  /** Git leaves its locks when it is killed with the run, and the undo must take those itself. */
  private void removeStaleLocks() {
    for (FilePath lock : staleLocks) {
      try {
        if (Stat.of(lock).filter(requireNonNull(found.get(lock))::isSameFile).isPresent()) {
          ExactFiles.remove(lock);
        }
      } catch (Errno e) {
        throw new BermException("remove " + lock, e, "remove it yourself, since its git has ended");
      }
    }
  }

  /** Holds the journal only while it is needed, since that may be large. */
  private final class Planning {
    final RunJournal journal;
    final Versions versions;
    final List<Change> planned = new ArrayList<>();
    final Map<FilePath, Version> left = new HashMap<>();
    final Set<FilePath> restoredFolders = new HashSet<>();
    final Deque<FilePath> opened = new ArrayDeque<>();

    Planning(RunJournal journal, Versions versions) {
      this.journal = journal;
      this.versions = versions;
    }

    List<Change> compareAll() {
      try {
        try {
          versions.copyAmbiguous();
          for (FilePath path : journal.paths()) {
            compare(path);
          }
          List<Change> known = List.copyOf(planned);
          for (Change change : known) {
            if (isFolder(change.before()) && !isFolder(change.after())) {
              addNewcomers(change.path(), known);
            }
          }
        } finally {
          for (FilePath closed : opened) {
            Entries.setMode(closed, requireNonNull(found.get(closed)).mode());
          }
        }
      } catch (IOException e) {
        throw new BermException(
            "prepare the undo of run " + journal.run(),
            e,
            "make room in " + journal.project.state() + ", and open any closed folder with chmod");
      }
      planned.sort(Comparator.comparing(Change::path));
      return planned;
    }

    void compare(FilePath path) throws IOException {
      List<Edit> edits = journal.history(path);
      Optional<Stat> now = versions.onHost(path);
      now.ifPresent(stat -> found.put(path, stat));
      if (now.isPresent()
          && now.get().kind() == Stat.Kind.FOLDER
          && (now.get().mode() & 0500) != 0500) {
        ExactFiles.reopen(path); // the run closed it, and its content must be seen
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
      OptionalInt inForce = versions.editsInForce(path, edits, unmarked, now);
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
        add(path, now.map(stat -> Version.of(path, stat)), target, result, conflict);
      }
    }

    void add(
        FilePath path,
        Optional<Version> host,
        FileState target,
        FileState result,
        boolean conflict) {
      Optional<Version> earlier = target.exists() ? versions.find(path, target) : Optional.empty();
      Optional<FilePath> gitFolder = journal.gitFolder(path, target.isFolder() || isFolder(host));
      if (target.exists() && earlier.isEmpty()) {
        unsaved.add(path);
        Version lost = new Version(target.kind(), target.permissions(), target.size(), path);
        planned.add(new Change(path, host, Optional.of(lost), gitFolder, false, true));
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
          && Versions.sameContent(path, host.get(), earlier.get())
          && Contents.sameAttributes(path, earlier.get().content())) {
        Version same = host.get();
        earlier = Optional.of(new Version(same.kind(), target.permissions(), same.size(), path));
      }
      if (host.equals(earlier)) {
        return;
      }
      if (gitFolder.isPresent()
          && result.exists()
          && RunJournal.kindInGit(path, gitFolder.get()) != GitFile.OBJECT) {
        versions.find(path, result).ifPresent(version -> left.put(path, version));
      }
      if (gitFolder.isPresent() && RunJournal.kindInGit(path, gitFolder.get()) == GitFile.INDEX) {
        earlier = earlier.map(versions::spare);
      }
      if (isFolder(earlier)) {
        restoredFolders.add(path);
      }
      planned.add(new Change(path, host, earlier, gitFolder, false, conflict || !hasWay(path)));
    }

    /** The folder that a path goes into must be there, or come back. A root always may. */
    boolean hasWay(FilePath path) {
      FilePath parent = path.parent();
      return versions.isFolder(parent)
          || restoredFolders.contains(parent)
          || journal.replay.roots.stream()
              .anyMatch(root -> path.within(root) && !Stat.exists(root));
    }

    /** What the user has put into a folder that would go. The gate does not see sockets made. */
    void addNewcomers(FilePath folder, List<Change> known) {
      for (ExactFiles.Entry entry : ExactFiles.listIfPossible(folder)) {
        FilePath path = folder.child(entry.name());
        Optional<Stat> stat = Selection.has(known, path) ? Optional.empty() : Stat.of(path);
        if (stat.isPresent()) {
          boolean isFolder = entry.kind() == Stat.Kind.FOLDER;
          found.put(path, stat.get());
          planned.add(
              new Change(
                  path,
                  Optional.of(Version.of(path, stat.get())),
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

  private static boolean isFolder(Optional<Version> version) {
    return version.isPresent() && version.get().isFolder();
  }
}
