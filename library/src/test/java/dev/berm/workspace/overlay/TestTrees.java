package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.apply.RunUndo;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;

/** Stands in for a run's journal: it takes a project back to a copy, which serves as the store. */
public final class TestTrees {
  static final String RUN = "20260101-000000-000-test";

  private TestTrees() {}

  /** Every entry by its path from the top, closed folders included. */
  public static NavigableMap<String, Stat> entries(FilePath top) throws IOException {
    NavigableMap<String, Stat> entries = new TreeMap<>();
    collect(top, top, entries);
    return entries;
  }

  private static void collect(FilePath top, FilePath path, Map<String, Stat> into)
      throws IOException {
    Optional<Stat> stat = Stat.of(path);
    stat.ifPresent(found -> into.put(path.relativeTo(top), found));
    if (stat.isPresent() && stat.get().kind() == Stat.Kind.FOLDER) {
      NoFollowDirs.restoreOwnerRights(path);
      for (NoFollowFiles.Entry entry : NoFollowFiles.list(path)) {
        collect(top, path.child(entry.name()), into);
      }
      if ((stat.get().mode() & 0700) != 0700) {
        NoFollowDirs.setMode(path, stat.get().mode());
      }
    }
  }

  public static void takeBack(Project project, FilePath copy) throws IOException {
    FilePath root = project.root();
    NavigableMap<String, Stat> now = entries(root);
    NavigableMap<String, Stat> then = entries(copy);
    TreeSet<String> names = new TreeSet<>(now.keySet());
    names.addAll(then.keySet());
    List<PathChange> changes = new ArrayList<>();
    Map<FilePath, Stat> found = new HashMap<>();
    for (String name : names) {
      FilePath path = root.resolve(name);
      Optional<Stat> host = Optional.ofNullable(now.get(name));
      Optional<Stat> wanted = Optional.ofNullable(then.get(name));
      host.ifPresent(stat -> found.put(path, stat));
      boolean alike =
          host.map(Stat::kind).equals(wanted.map(Stat::kind))
              && (host.get().kind() == Stat.Kind.FOLDER
                  || (host.get().modified() == wanted.get().modified()
                      && FileContents.equal(path, copy.resolve(name))));
      if (!alike || host.get().mode() != wanted.get().mode()) {
        changes.add(
            new PathChange(
                path,
                host.map(stat -> FileVersion.of(path, stat)),
                wanted.map(stat -> FileVersion.of(alike ? path : copy.resolve(name), stat)),
                Optional.empty(),
                false,
                false));
      }
    }
    try (ChangeStore store = ChangeStore.forUndone(project, RUN)) {
      RunUndo.run(store, List.of(root), changes, found, List.of(copy), System.err::println);
    }
  }

  /** Takes the project that is named first back to the copy that is named second. */
  public static void main(String[] paths) throws IOException {
    FilePath root = FilePath.of(paths[0]);
    HostEnvironment host = HostEnvironment.of(System.getenv(), root, List.of());
    takeBack(new Project(root, Project.states(host)), FilePath.of(paths[1]));
  }
}
