package dev.berm.changes;

import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.sys.Contents;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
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
public final class Trees {
  static final String RUN = "20260101-000000-000-test";

  private Trees() {}

  /** Every entry by its path from the top, closed folders included. */
  static NavigableMap<String, Stat> entries(FilePath top) throws IOException {
    NavigableMap<String, Stat> entries = new TreeMap<>();
    collect(top, top, entries);
    return entries;
  }

  private static void collect(FilePath top, FilePath path, Map<String, Stat> into)
      throws IOException {
    Optional<Stat> stat = Stat.of(path);
    stat.ifPresent(found -> into.put(path.relativeTo(top), found));
    if (stat.isPresent() && stat.get().kind() == Stat.Kind.FOLDER) {
      ExactFiles.reopen(path);
      for (ExactFiles.Entry entry : ExactFiles.list(path)) {
        collect(top, path.child(entry.name()), into);
      }
      if ((stat.get().mode() & 0700) != 0700) {
        Entries.setMode(path, stat.get().mode());
      }
    }
  }

  static void takeBack(Project project, FilePath copy) throws IOException {
    FilePath root = project.root();
    NavigableMap<String, Stat> now = entries(root);
    NavigableMap<String, Stat> then = entries(copy);
    TreeSet<String> names = new TreeSet<>(now.keySet());
    names.addAll(then.keySet());
    List<Change> changes = new ArrayList<>();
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
                      && Contents.equal(path, copy.resolve(name))));
      if (!alike || host.get().mode() != wanted.get().mode()) {
        changes.add(
            new Change(
                path,
                host.map(stat -> Version.of(path, stat)),
                wanted.map(stat -> Version.of(alike ? path : copy.resolve(name), stat)),
                Optional.empty(),
                false,
                false));
      }
    }
    try (Held held = Held.forUndone(project, RUN)) {
      TakeBack.run(held, List.of(root), changes, found, List.of(copy), System.err::println);
    }
  }

  /** Takes the project that is named first back to the copy that is named second. */
  public static void main(String[] paths) throws IOException {
    FilePath root = FilePath.of(paths[0]);
    Host host = Host.of(System.getenv(), root, List.of());
    takeBack(new Project(root, Project.states(host)), FilePath.of(paths[1]));
  }
}
