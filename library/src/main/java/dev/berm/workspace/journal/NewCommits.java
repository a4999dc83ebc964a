package dev.berm.workspace.journal;

import dev.berm.core.os.FilePath;
import dev.berm.git.format.Commit;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.RefFiles;
import dev.berm.git.format.RefUpdate;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The commits that a run made: those whose objects it wrote, and to which it moved a local ref. */
final class NewCommits {
  private static final int MAX_COMMITS = 10_000;

  private NewCommits() {}

  /** By the gate's number for the step, the oldest first. */
  static Map<Integer, List<Commit>> byStep(JournalReader reader) {
    Map<Integer, List<Commit>> commits = new HashMap<>();
    Map<FilePath, GitObjects> stores = new HashMap<>();
    Set<String> seen = new HashSet<>();
    try {
      for (JournalReader.LoggedRefUpdate edit : reader.refs) {
        RefUpdate update = edit.update();
        FilePath store = RefFiles.commonFolder(update.gitFolder()).child("objects");
        GitObjects objects = stores.computeIfAbsent(store, _ -> new GitObjects(List.of(store)));
        List<Commit> found = new ArrayList<>();
        Deque<String> next =
            new ArrayDeque<>(update.after().filter(GitObjects::isId).stream().toList());
        while (!next.isEmpty() && seen.size() < MAX_COMMITS) {
          String id = next.pop();
          // A gc also deletes the loose objects of earlier commits.
          PathEdit object =
              reader.edits.get(store.child(id.substring(0, 2)).child(id.substring(2)));
          if (object != null && !object.history().getFirst().before.exists() && seen.add(id)) {
            Optional<Commit> commit = objects.commit(id);
            commit.ifPresent(found::add);
            commit.map(Commit::parents).ifPresent(next::addAll);
          }
        }
        // Fetched commits were seen under refs/remotes first, and a stash's commits do not count.
        if (update.name().equals("HEAD") || update.name().startsWith("refs/heads/")) {
          commits.computeIfAbsent(edit.step(), _ -> new ArrayList<>()).addAll(found.reversed());
        }
      }
      return commits;
    } finally {
      stores.values().forEach(GitObjects::close);
    }
  }
}
