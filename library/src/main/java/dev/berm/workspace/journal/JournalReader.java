package dev.berm.workspace.journal;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.RefUpdate;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Reads a log into the history of each path. */
final class JournalReader {
  /** A ref's update, with the gate's number for its step. */
  record LoggedRefUpdate(int step, int position, RefUpdate update) {
    FilePath path() {
      return update.gitFolder().resolve(update.name());
    }
  }

  /** The last edit of each path. */
  final Map<FilePath, PathEdit> edits = new HashMap<>();

  final List<FilePath> roots = new ArrayList<>();
  final List<FilePath> gitFolders = new ArrayList<>();
  final List<LoggedRefUpdate> refs = new ArrayList<>();
  final Map<Integer, LogRecord> commands = new HashMap<>();

  /** How many records have been read. */
  int records;

  private final List<FilePath> privateFolders = new ArrayList<>();

  private int step;
  private int contents;
  private int sizeAtLastSweep = 1 << 12;

  JournalReader(JournalFolder folder) throws IOException {
    try (Fd log = NoFollowFiles.open(folder.log())) {
      LogRecord.read(log, Long.MAX_VALUE, record -> take(record, folder));
    }
    dropTemporaryFiles();
    markAmbiguous();
  }

  private FileState.FileData newContent(FilePath path) {
    return new FileState.FileData(path, ++contents);
  }

  /** Marks contents with the same size and mtime, as an archive or a coarse clock gives them. */
  private void markAmbiguous() {
    edits.forEach((path, last) -> {
      for (PathEdit edit = last; edit != null; edit = edit.previous) {
        for (FileState state : List.of(edit.before, edit.after)) {
          if (state.content.hasOneName()) {
            compareWithHistory(state, edit);
          } else {
            state.content.names().forEach(name -> compareWithHistory(state, edits.get(name)));
          }
        }
      }
    });
  }

  private static void compareWithHistory(FileState state, @Nullable PathEdit last) {
    for (PathEdit edit = last; edit != null; edit = edit.previous) {
      for (FileState other : List.of(edit.before, edit.after)) {
        if (state.looksLike(other)) {
          state.content.ambiguous = true;
          other.content.ambiguous = true;
        }
      }
    }
  }

  private void take(LogRecord record, JournalFolder folder) {
    switch (record.kind()) {
      case LogRecord.HEADER -> {
        if (record.number() != LogRecord.VERSION) {
          throw new BermException(
              folder.log() + " has format version " + record.number() + "; upgrade Berm");
        }
      }
      case LogRecord.ROOT -> roots.add(FilePath.of(record.path()));
      case LogRecord.GIT_FOLDER -> gitFolders.add(FilePath.of(record.path()));
      case LogRecord.PRIVATE -> privateFolders.add(FilePath.of(record.path()));
      case LogRecord.STEP -> step = (int) record.number();
      case LogRecord.COMMAND -> commands.put((int) record.number(), record);
      case LogRecord.REF -> takeRef(record);
      default -> {
        FilePath path = FilePath.of(record.path());
        if (privateFolders.isEmpty() || !path.parent().withinAny(privateFolders)) {
          takeChange(record, path);
        }
      }
    }
    records++;
  }

  private void takeRef(LogRecord record) {
    List<String> lines = List.of(record.other().split("\n", -1));
    if (lines.size() == 3) {
      Optional<String> before = Optional.of(lines.get(1)).filter(value -> !value.isEmpty());
      Optional<String> after = Optional.of(lines.get(2)).filter(value -> !value.isEmpty());
      RefUpdate update = new RefUpdate(FilePath.of(record.path()), lines.get(0), before, after);
      refs.add(new LoggedRefUpdate(step, records, update));
    }
  }

  private void takeChange(LogRecord record, FilePath path) {
    switch (record.kind()) {
      case LogRecord.CREATED -> {
        if (edits.size() > 2 * sizeAtLastSweep) {
          dropTemporaryFiles();
        }
        add(path, FileState.ABSENT, FileState.pending(newContent(path)));
      }
      case LogRecord.WRITTEN, LogRecord.METADATA -> write(record, path);
      case LogRecord.DELETED -> add(path, found(path, record), FileState.ABSENT);
      case LogRecord.MOVED, LogRecord.LINKED -> name(record, path, FilePath.of(record.other()));
      case LogRecord.FAILED -> dropLastEdit(path);
      case LogRecord.RESULT -> {
        PathEdit last = edits.get(path);
        if (last != null && (record.mode() == 0 ? last.after.isPending() : last.after.exists())) {
          if (record.number() == 1 && last.after.isPending() && last.before.matches(record)) {
            last.after.content = last.before.content;
          }
          last.after.setFrom(record);
        }
      }
      case LogRecord.RESULT_COPY -> noteCopy(record, path);
      default -> {}
    }
  }

  /** The state that a record shows a path in, just before a change. */
  private FileState found(FilePath path, LogRecord record) {
    PathEdit last = edits.get(path);
    if (last != null && last.after.isPending()) {
      last.after.setFrom(record);
    }
    FileState known = find(last, state -> state.matches(record));
    FileState state = known != null ? known : FileState.of(newContent(path), record);
    if (record.number() > 0 || (record.number() < 0 && state.content.saved == 0)) {
      state.content.saved = record.number();
    }
    return state;
  }

  /** An earlier state comes back when the user undoes a step of a run that goes on. */
  private static @Nullable FileState find(@Nullable PathEdit last, Predicate<FileState> wanted) {
    for (PathEdit edit = last; edit != null; edit = edit.previous) {
      if (wanted.test(edit.after) || wanted.test(edit.before)) {
        return wanted.test(edit.after) ? edit.after : edit.before;
      }
    }
    return null;
  }

  private void add(FilePath path, FileState before, FileState after) {
    PathEdit last = edits.get(path);
    boolean followsUser = last != null && find(last, state -> state == before) == null;
    edits.put(path, new PathEdit(step, records, before, after, followsUser, last));
    if (last != null && last.previous != null) { // a failure may yet take back the last two
      last.previous.absorbPrevious();
    }
  }

  /** A write shows under each hard link that the run made, unless the gate has separated them. */
  private void write(LogRecord record, FilePath path) {
    FileState before = found(path, record);
    FileState after =
        FileState.pending(record.kind() == LogRecord.METADATA ? before.content : newContent(path));
    add(path, before, after);
    for (FilePath name :
        record.links() == 1 ? List.<FilePath>of() : before.content.names().toList()) {
      PathEdit last = edits.get(name);
      if (last != null && last.after == before) {
        after.content.addName(name);
        add(name, before, after);
      }
    }
  }

  /** A file that is still being written keeps its pending state under the new name. */
  private void name(LogRecord record, FilePath from, FilePath to) {
    PathEdit last = edits.get(from);
    FileState state =
        last != null && last.after.isPending() && record.number() == 0 && !isFolder(record)
            ? last.after
            : found(from, record);
    add(to, FileState.ABSENT, state);
    state.content.addName(to);
    add(from, state, record.kind() == LogRecord.MOVED ? FileState.ABSENT : state);
  }

  private static boolean isFolder(LogRecord record) {
    return Stat.Kind.of(record.mode() >> 12) == Stat.Kind.FOLDER;
  }

  private void dropLastEdit(FilePath path) {
    PathEdit failed = edits.remove(path);
    if (failed != null && failed.previous != null) {
      edits.put(path, failed.previous);
    }
  }

  private void noteCopy(LogRecord record, FilePath path) {
    PathEdit last = edits.get(path);
    if (last != null && last.after.isPending() && path.name().endsWith(".lock")) {
      last.after.setFrom(record); // git has finished it, and renames it next
    }
    FileState state = find(last, known -> known.matches(record));
    if (state != null && state.content.saved <= 0) {
      state.content.saved = record.number();
    }
  }

  /** Forgets temporary files, so that memory follows what the run changed and not its length. */
  private void dropTemporaryFiles() {
    edits.entrySet().removeIf(entry -> isTemporary(entry.getValue()) && !isObject(entry.getKey()));
    sizeAtLastSweep = Math.max(sizeAtLastSweep, edits.size());
  }

  private static boolean isObject(FilePath path) {
    return GitObjects.isId(path.parent().name() + path.name());
  }

  /** Whether the path was absent at the start and the end of every step. */
  private static boolean isTemporary(PathEdit last) {
    for (PathEdit edit = last; edit != null; edit = edit.previous) {
      PathEdit previous = edit.previous;
      boolean beginsStep = previous == null || previous.step != edit.step;
      if (edit.followsUser
          || (beginsStep
              && (edit.before.exists() || (previous != null && previous.after.exists())))) {
        return false;
      }
    }
    return !last.after.exists();
  }
}
