package dev.berm.git.provenance;

import dev.berm.git.format.Commit;
import dev.berm.git.format.TreeEntry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Lists the files in which a commit differs from all its parents. */
final class ChangedPaths {
  /** A few small trees that name each other many times can hold billions of paths. */
  private static final int MAX_ENTRIES = 2_000_000;

  private static final int MAX_PATH = 4096;

  private final Commits commits;
  private final Predicate<String> wanted;
  private final List<String> paths = new ArrayList<>();
  private int entries;

  private ChangedPaths(Commits commits, Predicate<String> wanted) {
    this.commits = commits;
    this.wanted = wanted;
  }

  static List<String> of(Commits commits, Commit commit, Predicate<String> wanted)
      throws IOException {
    ChangedPaths changed = new ChangedPaths(commits, wanted);
    List<String> parents = commit.parents();
    Map<String, TreeEntry> before =
        parents.isEmpty() ? Map.of() : commits.tree(commits.get(parents.getFirst()).tree());
    changed.compare("", before, commits.tree(commit.tree()));
    List<String> paths = new ArrayList<>();
    for (String path : changed.paths) {
      if (commits.changes(commit.id(), path)) {
        paths.add(path);
      }
    }
    return paths;
  }

  private void compare(String folder, Map<String, TreeEntry> before, Map<String, TreeEntry> after)
      throws IOException {
    Set<String> names = new TreeSet<>(before.keySet());
    names.addAll(after.keySet());
    entries += names.size();
    if (entries > MAX_ENTRIES || folder.length() > MAX_PATH) {
      throw new IOException("the commit is too large");
    }
    for (String name : names) {
      TreeEntry old = before.get(name);
      TreeEntry now = after.get(name);
      if (!Objects.equals(old, now)) {
        if ((isFile(old) || isFile(now)) && wanted.test(folder + name)) {
          paths.add(folder + name);
        }
        compare(folder + name + "/", children(old), children(now));
      }
    }
  }

  private static boolean isFile(@Nullable TreeEntry entry) {
    return entry != null && entry.mode() != TreeEntry.FOLDER;
  }

  private Map<String, TreeEntry> children(@Nullable TreeEntry entry) throws IOException {
    return entry == null || isFile(entry) ? Map.of() : commits.tree(entry.id());
  }
}
