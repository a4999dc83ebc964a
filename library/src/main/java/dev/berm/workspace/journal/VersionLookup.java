package dev.berm.workspace.journal;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.workspace.apply.RunUndo;
import dev.berm.workspace.overlay.FileVersion;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the files that hold a run's versions now, and compares them with the host's. */
final class VersionLookup {
  /** The longest that a result stays unlogged once its file is closed. */
  private static final long RESULT_DELAY_NANOS = 1_000_000_000;

  private final List<FilePath> stores;
  private final Map<FilePath, PathEdit> edits;

  /** Holds ambiguous contents, which could not be found again once an undo had moved them. */
  private final FilePath copies;

  private final RunJournal journal;
  private final long horizon;
  private final Map<FilePath, Boolean> folders = new HashMap<>();
  private @Nullable Function<FilePath, List<FilePath>> undone;

  VersionLookup(RunJournal journal) {
    JournalFolder folder = journal.folder;
    this.journal = journal;
    this.edits = journal.log.edits;
    this.copies = folder.path().child("copies");
    this.stores = folder.stores();
    this.horizon = folder.isLive() ? Long.MAX_VALUE : folder.lastChange() + RESULT_DELAY_NANOS;
  }

  List<FilePath> stores() {
    return stores;
  }

  /** Whether a path is a folder, with no link on the way to it. */
  boolean isFolder(FilePath path) {
    Boolean known = folders.get(path);
    if (known == null) {
      known = path.isRoot() || (isFolder(path.parent()) && Stat.isFolder(path));
      folders.put(path, known);
    }
    return known;
  }

  Optional<Stat> onHost(FilePath path) {
    return isFolder(path.parent()) ? Stat.of(path) : Optional.empty();
  }

  /** Empty if the state is an absence, or no file has its content any more. */
  Optional<FileVersion> find(FilePath path, FileState state) {
    if (state.isPending()) {
      return onHost(path)
          .filter(stat -> state.matches(Optional.of(stat), horizon))
          .map(stat -> FileVersion.of(path, stat));
    }
    if (!state.hasContent()) {
      return Optional.of(
              new FileVersion(state.kind(), state.permissions(), 0, saved(state).orElse(path)))
          .filter(version -> version.kind() != Stat.Kind.UNKNOWN);
    }
    return findContent(path, state).map(file -> version(state, file));
  }

  private FileVersion version(FileState state, FilePath file) {
    int store = stores.indexOf(file.parent());
    int mode = state.permissions();
    return store < 0
        ? new FileVersion(state.kind(), mode, state.size(), file)
        : FileVersion.numbered(
            state.kind(), mode, state.size(), stores.get(store), state.content.saved);
  }

  /**
   * A hard link to a saved version, for an undo to move. Git soon rewrites a restored index, and a
   * later undo may need the version again.
   */
  FileVersion spare(FileVersion saved) {
    FilePath second = saved.content().parent().child(saved.content().name() + "-spare");
    return saved.content().withinAny(stores)
            && (Stat.exists(second) || NoFollowDirs.tryHardLink(saved.content(), second))
        ? new FileVersion(saved.kind(), saved.mode(), saved.size(), second)
        : saved;
  }

  /** Call this before an undo is planned. */
  void copyAmbiguous() throws Errno {
    for (Map.Entry<FilePath, PathEdit> last : edits.entrySet()) {
      for (PathEdit edit = last.getValue(); edit != null; edit = edit.previous) {
        for (FileState state : List.of(edit.before, edit.after)) {
          if (needsCopy(state) && !Stat.exists(copyOf(state))) {
            copy(findContent(last.getKey(), state), state);
          }
        }
      }
    }
  }

  private void copy(Optional<FilePath> source, FileState state) throws Errno {
    if (source.isPresent() && (state.permissions() & 0400) != 0) {
      FilePath draft = copies.child("draft");
      NoFollowFiles.makeFolders(copies);
      NoFollowDirs.remove(draft);
      FileContents.copyWithAttributes(source.get(), draft, state.permissions());
      NoFollowDirs.move(draft, copyOf(state));
    }
  }

  private static boolean needsCopy(FileState state) {
    return state.content.ambiguous
        && state.hasContent()
        && state.size() <= SavedVersions.MAX_COPIED;
  }

  private FilePath copyOf(FileState state) {
    return copies.child(Integer.toString(state.content.id));
  }

  private Optional<FilePath> saved(FileState state) {
    for (FilePath store : state.content.saved > 0 ? stores : List.<FilePath>of()) {
      FilePath file = store.child(Long.toString(state.content.saved));
      if (Stat.exists(file)) {
        return Optional.of(file);
      }
    }
    return Optional.empty();
  }

  private Optional<FilePath> findContent(FilePath path, FileState state) {
    if (needsCopy(state) && Stat.exists(copyOf(state))) {
      return Optional.of(copyOf(state));
    }
    Optional<FilePath> saved = saved(state);
    if (saved.isPresent()) {
      return saved;
    }
    List<FilePath> names = Stream.concat(Stream.of(path), state.content.names()).toList();
    for (FilePath name : names) {
      PathEdit last = edits.get(name);
      boolean mayBeThere =
          !state.content.ambiguous || (last != null && last.after.content == state.content);
      if (mayBeThere && onHost(name).filter(state::hasContentOf).isPresent()) {
        return Optional.of(name);
      }
    }
    if (state.content.ambiguous) {
      return Optional.empty();
    }
    if (undone == null) {
      undone = RunUndo.versions(journal.project, journal.run());
    }
    return names.stream()
        .map(undone)
        .flatMap(List::stream)
        .filter(file -> Stat.of(file).filter(state::hasContentOf).isPresent())
        .findFirst();
  }

  /**
   * How many of a path's edits the host's file still shows: all, or fewer after an undo. Empty if
   * the user has made it something else.
   */
  OptionalInt editsInEffect(FilePath path, List<PathEdit> edits, int unmarked, Optional<Stat> now) {
    // A content can recur, so the count that the undos have left is tried first.
    for (int tried = 0; tried <= edits.size(); tried++) {
      int count = Math.floorMod(unmarked - tried, edits.size() + 1);
      if ((count > 0 && is(path, now, edits.get(count - 1).after))
          || (count < edits.size() && is(path, now, edits.get(count).before))) {
        return OptionalInt.of(count);
      }
    }
    return OptionalInt.empty();
  }

  private boolean is(FilePath path, Optional<Stat> now, FileState state) {
    boolean alike = state.matches(now, horizon);
    if (now.isEmpty() || !state.hasContent() || (alike && !state.content.ambiguous)) {
      return alike;
    }
    if (state.size() != now.get().size() && indexOf(path).isEmpty()) {
      return false;
    }
    Optional<FileVersion> version = find(path, state);
    return version.isEmpty()
        ? alike
        : same(path, Optional.of(FileVersion.of(path, now.get())), version);
  }

  static boolean same(FilePath path, Optional<FileVersion> first, Optional<FileVersion> second) {
    return first.map(FileVersion::mode).equals(second.map(FileVersion::mode))
        && FileVersion.same(first, second, indexOf(path));
  }

  /** The git folder whose index is at a path. */
  static Optional<FilePath> indexOf(FilePath path) {
    return Optional.of(path.parent())
        .filter(git -> path.name().equals("index") && Stat.exists(git.child("HEAD")));
  }
}
