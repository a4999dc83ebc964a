package dev.berm.workspace.journal;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import dev.berm.workspace.overlay.ApplyFolders;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Where one run's journal lies in the state folder. It holds the log and the saved versions. The
 * log is locked for as long as anything can append to it.
 */
public record JournalFolder(FilePath path) {
  private static FilePath home(FilePath projectState) {
    return projectState.child("journals");
  }

  public static JournalFolder of(Project project, String run) {
    return new JournalFolder(home(project.state()).child(run));
  }

  /** A project's journals, the one with the latest change first. */
  public static List<JournalFolder> all(Project project) {
    return latestFirst(in(project.state()));
  }

  /** Those of every project. */
  public static List<JournalFolder> all(HostEnvironment host) {
    return NoFollowDirs.children(Project.states(host)).stream()
        .flatMap(state -> in(state).stream())
        .toList();
  }

  private static List<JournalFolder> in(FilePath projectState) {
    return NoFollowDirs.children(home(projectState)).stream().map(JournalFolder::new).toList();
  }

  /** Each time is read once, since a live run's would change during the sort. */
  static List<JournalFolder> latestFirst(List<JournalFolder> journals) {
    Map<JournalFolder, Long> times = new HashMap<>();
    journals.forEach(journal -> times.put(journal, journal.lastChange()));
    return times.keySet().stream()
        .sorted(
            Comparator.comparing((JournalFolder folder) -> times.getOrDefault(folder, 0L))
                .thenComparing(JournalFolder::run)
                .reversed())
        .toList();
  }

  public String run() {
    return path.name();
  }

  public boolean exists() {
    return Stat.exists(log());
  }

  FilePath projectState() {
    return path.parent().parent();
  }

  FilePath log() {
    return path.child("log");
  }

  FilePath undoMarks() {
    return path.child("undone");
  }

  FilePath store() {
    return path.child("saved");
  }

  /** When the run last changed a file, in nanoseconds. */
  public long lastChange() {
    return Stat.of(log()).or(() -> Stat.of(path)).map(Stat::modified).orElse(0L);
  }

  /** Whether its run is live, or an apply or undo in the project is unfinished. */
  public boolean isInUse() {
    return isLive() || ApplyFolders.isPendingIn(projectState());
  }

  boolean isLive() {
    try (Fd log = NoFollowFiles.open(log())) {
      return log.isLocked();
    } catch (Errno e) {
      return false;
    }
  }

  /** Whether the run found a git folder at this path. */
  boolean hadGitFolder(FilePath git) {
    try (Fd log = NoFollowFiles.open(log())) {
      List<LogRecord> first = new ArrayList<>();
      LogRecord.read(log, 1 << 16, first::add); // the launch writes its records first
      return first.stream()
          .anyMatch(record ->
              record.kind() == LogRecord.GIT_FOLDER && record.path().equals(git.toString()));
    } catch (Errno e) {
      return false;
    }
  }

  /** The folders of saved versions, each of which a link in this one names. */
  List<FilePath> stores() {
    List<FilePath> stores = new ArrayList<>(List.of(store()));
    for (FilePath child : NoFollowDirs.children(path)) {
      NoFollowFiles.readLink(child).map(FilePath::of).ifPresent(stores::add);
    }
    return stores;
  }

  void addStore(FilePath store) throws Errno {
    NoFollowDirs.makeLink(path.child("saved-" + stores().size()), store.toString());
  }

  /** The bytes that it takes on the disk, cached in size.json. */
  long size() {
    FilePath file = path.child("size.json");
    try {
      if (StateFile.read(file).get("bytes") instanceof Number known) {
        return known.longValue();
      }
    } catch (BermException _) {
      // It is counted again.
    }
    long bytes = Stat.of(log()).map(Stat::allocated).orElse(0L);
    for (FilePath store : stores()) {
      for (FilePath child : NoFollowDirs.children(store)) {
        bytes += Stat.of(child).map(Stat::allocated).orElse(0L);
      }
    }
    try {
      StateFile.write(file, Json.object("bytes", bytes));
    } catch (BermException _) {
      // A full disk is when the size matters most.
    }
    return bytes;
  }

  /** Returns the bytes freed. The log goes first, so that half of a journal is never used. */
  public long delete() throws IOException {
    long freed = NoFollowDirs.removeTree(log());
    for (FilePath store : stores()) {
      freed += NoFollowDirs.removeTree(store);
      if (!store.equals(store())) {
        NoFollowDirs.tryRemoveFolder(store.parent()); // it stays if other runs have versions there
      }
    }
    return freed + NoFollowDirs.removeTree(path);
  }
}
