package dev.berm.workspace.journal;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.GitPath;
import dev.berm.git.filter.GitPathKind;
import dev.berm.os.Diagnostics;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.workspace.apply.RunUndo;
import dev.berm.workspace.apply.UndoPlan;
import dev.berm.workspace.overlay.ChangeSelection;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.OpenedFolders;
import dev.berm.workspace.overlay.PathChange;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/** The undo of what a run did in place after some step, from its journal. */
final class RunUndoPlan extends UndoPlan {
  private final List<FilePath> roots;
  private final List<FilePath> stores;

  private final Set<FilePath> unsaved = new HashSet<>();
  private final Set<FilePath> staleLocks = new HashSet<>();
  private final int cut;
  private final int position;
  private final UndoMarks marks;

  /** Step zero is the run's start. What is taken back will be held in {@code store}. */
  RunUndoPlan(RunJournal journal, int toStep, ChangeStore store) {
    super(store, Optional.empty());
    this.cut = journal.gateNumber(toStep);
    this.position = journal.log.records;
    this.marks = journal.undone;
    Planning planning = new Planning(journal);
    this.roots = FilePath.outermost(journal.log.roots);
    this.stores = planning.versions.stores();
    git.planRun(
        planning.compareAll(),
        journal.refUpdatesAfter(cut),
        path -> Optional.ofNullable(planning.left.get(path)));
  }

  @Override
  public boolean isUnsaved(PathChange change) {
    return unsaved.contains(change.path());
  }

  @Override
  public void undo(List<PathChange> chosen, Diagnostics diagnostics) {
    removeStaleLocks();
    git.carryOut(
        chosen,
        files -> RunUndo.run(store, roots, withoutStaleLocks(files), found, stores, diagnostics));
    boolean isAll = chosen.size() == changes().size();
    marks.add(
        isAll ? List.of(FilePath.ROOT) : chosen.stream().map(PathChange::path).toList(),
        cut,
        position);
  }

  private List<PathChange> withoutStaleLocks(List<PathChange> files) {
    return staleLocks.isEmpty()
        ? files
        : files.stream().filter(change -> !staleLocks.contains(change.path())).toList();
  }

  /** A git that was killed with the run leaves .lock files, which would block the undo. */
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

  /** Separate from the plan, so that the parsed journal, which may be large, can be collected. */
  private final class Planning {
    final RunJournal journal;
    final VersionLookup versions;
    final List<PathChange> planned = new ArrayList<>();
    final Map<FilePath, FileVersion> left = new HashMap<>();
    final Set<FilePath> restoredFolders = new HashSet<>();
    final OpenedFolders opened = new OpenedFolders();

    Planning(RunJournal journal) {
      this.journal = journal;
      this.versions = new VersionLookup(journal);
    }

    List<PathChange> compareAll() {
      try (opened) {
        versions.copyAmbiguous();
        for (FilePath path : journal.paths()) {
          compare(path);
        }
        List<PathChange> known = List.copyOf(planned);
        addUsersEntries(
            planned, path -> ChangeSelection.has(known, path), (_, host) -> deletion(host));
      } catch (IOException e) {
        throw new BermException(
            "prepare the undo of run " + journal.run(),
            e,
            "make room in " + journal.project.state() + ", and open any closed folder with chmod");
      }
      planned.sort(PathChange.BY_PATH);
      return planned;
    }

    void compare(FilePath path) throws IOException {
      List<PathEdit> edits = journal.history(path);
      Optional<Stat> now = versions.onHost(path);
      now.ifPresent(stat -> found.put(path, stat));
      if (now.isPresent() && now.get().isFolder() && (now.get().mode() & 0500) != 0500) {
        opened.open(path, now.get().mode(), 0700);
      }
      int kept = 0;
      while (kept < edits.size() && edits.get(kept).step <= cut) {
        kept++;
      }
      int unmarked = journal.unmarked(path, edits);
      if (unmarked <= kept) {
        return;
      }
      OptionalInt inEffect = versions.editsInEffect(path, edits, unmarked, now);
      int standing = inEffect.orElse(unmarked);
      if (standing <= kept) {
        return;
      }
      boolean conflict =
          inEffect.isEmpty()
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
      Optional<FileVersion> earlier = versions.find(path, target);
      Optional<FilePath> gitFolder =
          journal.gitFolder(path, target.isFolder() || FileVersion.isFolder(host));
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
          && !FileVersion.isFolder(host)
          && !target.exists()
          && !conflict
          && !journal.folder.isLive()) {
        staleLocks.add(path);
      }
      if (target.kind() == Stat.Kind.SOCKET) { // only bind(2) can create it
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
      GitPathKind kind =
          gitFolder.map(top -> GitPath.in(top, path).kind()).orElse(GitPathKind.OTHER);
      if (gitFolder.isPresent() && kind != GitPathKind.OBJECT) {
        versions.find(path, result).ifPresent(version -> left.put(path, version));
      }
      if (kind == GitPathKind.INDEX) {
        earlier = earlier.map(versions::spare);
      }
      if (FileVersion.isFolder(earlier)) {
        restoredFolders.add(path);
      }
      planned.add(
          new PathChange(path, host, earlier, gitFolder, false, conflict || !hasParent(path)));
    }

    /** The folder that a path goes into must be there, or come back. A root always may. */
    boolean hasParent(FilePath path) {
      FilePath parent = path.parent();
      return versions.isFolder(parent)
          || restoredFolders.contains(parent)
          || journal.log.roots.stream().anyMatch(root -> path.within(root) && !Stat.exists(root));
    }

    /** The gate does not see bind(2), so a socket that the journal lacks is no conflict. */
    PathChange deletion(FileVersion host) {
      Optional<FilePath> gitFolder = journal.gitFolder(host.path(), host.isFolder());
      boolean conflict = host.kind() != Stat.Kind.SOCKET;
      return new PathChange(
          host.path(), Optional.of(host), Optional.empty(), gitFolder, false, conflict);
    }
  }
}
