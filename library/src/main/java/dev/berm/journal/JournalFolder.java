package dev.berm.journal;

import dev.berm.BermException;
import dev.berm.changes.Recovery;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.host.StateFile;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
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
  static FilePath home(FilePath projectState) {
    return projectState.child("journals");
  }

  public static JournalFolder of(Project project, String run) {
    return new JournalFolder(home(project.state()).child(run));
  }

  /** A project's journals, the one with the latest change first. */
  public static List<JournalFolder> all(Project project) {
    return in(project.state());
  }

  /** Those of every project. */
  public static List<JournalFolder> all(Host host) {
    FilePath states = Project.states(host);
    return ExactFiles.listIfPossible(states).stream()
        .flatMap(state -> in(states.child(state.name())).stream())
        .toList();
  }

  private static List<JournalFolder> in(FilePath projectState) {
    FilePath home = home(projectState);
    Map<JournalFolder, Long> times = new HashMap<>();
    for (ExactFiles.Entry entry : ExactFiles.listIfPossible(home)) {
      JournalFolder folder = new JournalFolder(home.child(entry.name()));
      times.put(folder, folder.lastChange());
    }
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

  /** By its run, or perhaps by an undo that is unfinished. */
  public boolean isInUse() {
    return isLive() || Recovery.isPendingIn(projectState());
  }

  boolean isLive() {
    try (Fd log = ExactFiles.open(log())) {
      return log.isLocked();
    } catch (Errno e) {
      return false;
    }
  }

  /** Whether the run found a git folder at this path. */
  boolean hadGitFolder(FilePath git) {
    try (Fd log = ExactFiles.open(log())) {
      return LogRecord.readStart(log).stream()
          .anyMatch(record ->
              record.kind() == LogRecord.GIT_FOLDER && record.path().equals(git.toString()));
    } catch (Errno e) {
      return false;
    }
  }

  /** The folders of saved versions, each of which a link in this one names. */
  List<FilePath> stores() {
    List<FilePath> stores = new ArrayList<>(List.of(store()));
    for (ExactFiles.Entry entry : ExactFiles.listIfPossible(path)) {
      ExactFiles.readLink(path.child(entry.name())).map(FilePath::of).ifPresent(stores::add);
    }
    return stores;
  }

  void addStore(FilePath store) throws Errno {
    Entries.makeLink(path.child("saved-" + stores().size()), store.toString());
  }

  /** The room that it takes, which is counted once. */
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
      for (ExactFiles.Entry entry : ExactFiles.listIfPossible(store)) {
        bytes += Stat.of(store.child(entry.name())).map(Stat::allocated).orElse(0L);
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
    long freed = Entries.removeTree(log());
    for (FilePath store : stores()) {
      freed += Entries.removeTree(store);
      if (!store.equals(store())) {
        try {
          Entries.removeFolder(store.parent());
        } catch (Errno _) {
          // Other runs have versions there.
        }
      }
    }
    return freed + Entries.removeTree(path);
  }
}
