package dev.berm.workspace.hidden;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Callbacks to run when a file changes. */
final class ChangeCallbacks {
  private final Map<FilePath, List<Runnable>> actions = new HashMap<>();
  private final Map<FilePath, Optional<Stat>> seen = new HashMap<>();
  private final Set<Runnable> due = new LinkedHashSet<>();

  void add(FilePath file, Runnable action) {
    actions.computeIfAbsent(file, _ -> new ArrayList<>()).add(action);
    seen.putIfAbsent(file, Stat.of(file));
  }

  /**
   * {@code certain} means that inotify reported a change, which timestamps may be too coarse to
   * show.
   */
  void check(FilePath file, boolean certain) {
    List<Runnable> waiting = actions.get(file);
    if (waiting != null) {
      Optional<Stat> now = Stat.of(file);
      if (!now.equals(seen.put(file, now)) || certain) {
        due.addAll(waiting);
      }
    }
  }

  boolean areDue() {
    return !due.isEmpty();
  }

  List<Runnable> takeDue() {
    List<Runnable> taken = List.copyOf(due);
    due.clear();
    return taken;
  }
}
