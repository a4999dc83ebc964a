package dev.berm.policy.files;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.state.FolderLock;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import dev.berm.state.WorkTreeLock;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * What earlier launches found out about a project's secret files. Git's index alone cannot show
 * that one is source code, since a sandbox can add any name to it. Not thread-safe.
 */
final class SecretHistory {
  private final FilePath file;
  private final boolean first;

  /** Files once hidden or made by a sandbox. An index entry counts only if its content matches. */
  private final Set<String> untracked = new TreeSet<>();

  /** The .env files that the user has had in git. */
  private final Set<String> tracked = new TreeSet<>();

  /** The files that a sandbox wrote last, each with its {@link #stamp}. */
  private final Map<String, Object> own = new TreeMap<>();

  private final List<Runnable> unsaved = new ArrayList<>();
  private boolean loaded;

  SecretHistory(Project project) {
    this.file = project.state().child("hidden.json");
    this.first = !project.hasOwnHome() && !WorkTreeLock.wasTaken(project);
  }

  private void load() {
    if (!loaded) {
      Map<String, Object> record = StateFile.read(file);
      untracked.clear();
      tracked.clear();
      own.clear();
      untracked.addAll(StateFile.strings(record, "paths"));
      tracked.addAll(StateFile.strings(record, "tracked"));
      Json.map(record, "own").forEach((path, stamp) -> own.put(path.toString(), stamp));
      loaded = true;
    }
  }

  private static String stamp(Stat stat) {
    return stat.inode() + " " + stat.size() + " " + stat.modified();
  }

  boolean isOwn(FilePath path, Stat stat) {
    load();
    return stamp(stat).equals(own.get(path.toString()));
  }

  boolean wasUntracked(FilePath path) {
    load();
    return untracked.contains(path.toString());
  }

  boolean wasTracked(FilePath path) {
    load();
    return tracked.contains(path.toString());
  }

  /** Whether no sandbox had run in the project, so that the index was the user's own. */
  boolean isFirstLaunch() {
    return first;
  }

  void noteUntracked(FilePath path) {
    if (!wasUntracked(path)) {
      change(() -> {
        untracked.add(path.toString());
        tracked.remove(path.toString());
      });
    }
  }

  void noteTracked(FilePath path, boolean editable) {
    if (wasUntracked(path) || (editable && !wasTracked(path))) {
      change(() -> {
        untracked.remove(path.toString());
        if (editable) {
          tracked.add(path.toString());
        }
      });
    }
  }

  void noteOwn(FilePath path, Stat stat) {
    if (!isOwn(path, stat)) {
      change(() -> own.put(path.toString(), stamp(stat)));
    }
  }

  private void change(Runnable change) {
    change.run();
    unsaved.add(change);
  }

  /** Replays this run's changes on the saved record, which another run may have changed. */
  void save() {
    if (unsaved.isEmpty()) {
      return;
    }
    try (Fd _ = FolderLock.await(file.parent().child("hidden.lock"))) {
      loaded = false;
      load();
      unsaved.forEach(Runnable::run);
      unsaved.clear();
      own.keySet().removeIf(path -> !Stat.exists(FilePath.of(path)));
      StateFile.write(file, Json.object("paths", untracked, "tracked", tracked, "own", own));
    } catch (IOException e) {
      throw new BermException("write " + file, e, "make room there, or set XDG_STATE_HOME");
    }
  }
}
