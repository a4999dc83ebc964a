package dev.berm.workspace.journal;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.format.RefUpdate;
import dev.berm.git.format.RefUpdates;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.policy.files.FilePolicy;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/**
 * The supervisor's part in writing a run's journal. The gate logs most changes itself; see
 * native/journal/journal.h. This saves what the gate cannot, and logs what only the supervisor
 * knows. Thread-safe.
 */
public final class Recorder implements AutoCloseable {
  /** A change that the supervisor makes. */
  public interface Write<T> {
    T make() throws IOException;
  }

  /** A made-up path, through which RENAME_EXCHANGE is logged as three moves. */
  private static final FilePath SPARE = FilePath.of("/proc/exchange");

  private final JournalFolder folder;
  private final Fd log;
  private final long headerSize;
  private final SavedVersions saved;
  private final Set<FilePath> gitFolders;
  private final RefUpdates refs = new RefUpdates();
  private final Map<FilePath, Long> lastIndexes = new HashMap<>();
  private final List<FilePath> lastMove = new ArrayList<>();

  /**
   * Starts a journal.
   *
   * @param roots the project and the write grants that the sandbox changes in place
   */
  Recorder(Project project, String run, List<FilePath> roots, FilePolicy files) throws IOException {
    folder = JournalFolder.of(project, run);
    saved = new SavedVersions(folder, roots, files);
    gitFolders = new HashSet<>(files.git().folders());
    NoFollowFiles.makeFolders(folder.store());
    log = NoFollowFiles.create(folder.log());
    try {
      log.lock();
      for (LogRecord record : LogRecord.start(project.root(), roots, files.git().folders())) {
        append(record);
      }
      headerSize = size();
    } catch (IOException e) {
      log.close();
      throw e;
    }
  }

  /** Call this before the sandbox can write in a further root. */
  public synchronized void update(List<FilePath> roots, FilePolicy files) throws Errno {
    for (FilePath root : saved.update(roots, files)) {
      append(LogRecord.of(LogRecord.ROOT, 0, root, ""));
    }
    for (FilePath git : files.git().folders()) {
      if (gitFolders.add(git)) {
        append(LogRecord.of(LogRecord.GIT_FOLDER, 0, git, ""));
      }
    }
  }

  JournalFolder folder() {
    return folder;
  }

  Fd log() {
    return log;
  }

  /** The size of the log, which grows with each change. */
  public long size() {
    return Stat.of(folder.log()).map(Stat::size).orElse(0L);
  }

  synchronized void append(LogRecord record) throws Errno {
    log.write(record.encode());
  }

  synchronized long save(FilePath path, boolean byLink) throws Errno {
    return byLink ? saved.link(path) : saved.copy(path);
  }

  synchronized void drop(long number) throws Errno {
    saved.drop(number);
  }

  /** Copies what the run has left at a path, unless that has changed since the given time. */
  synchronized void saveResult(FilePath path, long modified) throws Errno {
    long number = saved.copy(path);
    Optional<Stat> now = Stat.of(path).filter(stat -> stat.modified() == modified);
    if (number > 0 && now.isPresent()) {
      append(LogRecord.of(LogRecord.RESULT_COPY, number, path, "", now.get()));
    } else if (number > 0) {
      saved.drop(number);
    }
  }

  /** Logs the rename of a folder, or the exchange of two names, as a move of each entry. */
  synchronized void logMove(FilePath from, FilePath to, boolean exchanges) throws Errno {
    lastMove.clear();
    if (exchanges) {
      logMoves(from, from, SPARE);
      logMoves(to, to, from);
      logMoves(from, SPARE, to);
    } else {
      logMoves(from, from, to);
    }
  }

  private void logMoves(FilePath real, FilePath from, FilePath to) throws Errno {
    Optional<Stat> stat = Stat.of(real);
    if (stat.isPresent()) {
      // An undo makes the folder again, and it would inherit its parent's default ACL.
      boolean isFolder = stat.get().isFolder();
      boolean saves =
          isFolder
              && (FileContents.hasAttributes(real) || FileContents.hasAttributes(real.parent()));
      long number = saves ? saved.copy(real) : LogRecord.NOT_NEEDED;
      append(LogRecord.of(LogRecord.MOVED, number, from, to, stat.get()));
      Collections.addAll(lastMove, from, to);
      if (isFolder) {
        for (FilePath child : NoFollowDirs.children(real)) {
          logMoves(child, from.child(child.name()), to.child(child.name()));
        }
      }
    }
  }

  synchronized void logFailedMove() throws Errno {
    for (FilePath path : lastMove.reversed()) {
      append(LogRecord.of(LogRecord.FAILED, 0, path, ""));
    }
    lastMove.clear();
  }

  /** Journals a write that replaces or makes the path, or leaves it alone. */
  public <T> T record(FilePath path, Write<T> write) throws IOException {
    return record(path, false, write);
  }

  /**
   * The old version is copied, since the write may leave it in place, and link(2) would change its
   * ctime: git would then take the file for modified. Only a file that cannot be copied is linked,
   * unless the write is {@code inPlace}, which changes the inode.
   */
  public <T> T record(FilePath path, boolean inPlace, Write<T> write) throws IOException {
    Optional<Stat> before = Stat.of(path);
    if (before.isPresent() && before.get().isFolder()) {
      return write.make();
    }
    long number = before.isEmpty() ? LogRecord.NOT_NEEDED : save(path, false);
    if (number == LogRecord.NOT_SAVED && !inPlace) {
      number = save(path, true);
    }
    append(
        before.isEmpty()
            ? LogRecord.of(LogRecord.CREATED, number, path, "")
            : LogRecord.of(LogRecord.WRITTEN, number, path, "", before.get()));
    try {
      return write.make();
    } finally {
      Optional<Stat> after = Stat.of(path);
      if (after.isEmpty()
          || (inPlace
              ? before.equals(after)
              : before.filter(after.get()::isSameFile).isPresent())) {
        append(LogRecord.of(LogRecord.FAILED, 0, path, ""));
        drop(number);
      } else {
        append(LogRecord.of(LogRecord.RESULT, 0, path, "", after.get()));
        if (after.get().isFile()) {
          saveResult(path, after.get().modified());
        }
      }
    }
  }

  /**
   * Call this before the gate renames a file onto a path in a git folder, or removes that path. Git
   * holds its lock then, and a later gc may move any ref to another file.
   */
  public synchronized void noteGitChange(FilePath target, Optional<FilePath> source) throws Errno {
    for (RefUpdate update : refs.caused(target, source)) {
      append(LogRecord.of(update));
    }
    Optional<Stat> index = source.filter(_ -> target.name().equals("index")).flatMap(Stat::of);
    if (index.isPresent()) { // the user's next git status replaces it
      long number = saved.link(source.orElseThrow());
      append(LogRecord.of(LogRecord.RESULT_COPY, number, source.orElseThrow(), "", index.get()));
      saved.drop(Objects.requireNonNullElse(lastIndexes.put(target, number), 0L));
    }
  }

  /** From now on, what the sandbox sees in this folder is not the host's. */
  public void notePrivate(FilePath path) throws Errno {
    append(LogRecord.of(LogRecord.PRIVATE, 0, path, ""));
  }

  /** Removes the journal if nothing was changed. Call this once the gate has ended. */
  @Override
  public void close() throws IOException {
    try (log) {
      if (size() == headerSize) {
        folder.delete();
      }
    }
  }
}
