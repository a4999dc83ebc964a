package dev.berm.cli;

import dev.berm.changes.Change;
import dev.berm.changes.ChangeSet;
import dev.berm.changes.Version;
import dev.berm.host.Host;
import dev.berm.patch.Page;
import dev.berm.patch.Report;
import dev.berm.sys.Fd;
import dev.berm.text.FilePath;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Lets the user choose among changes, file by file. A git folder is one choice. */
final class Picker {
  private Picker() {}

  static List<Change> choose(
      String verb,
      ChangeSet set,
      List<Change> offered,
      HeldChoice choice,
      Host host,
      Console console) {
    NavigableMap<FilePath, List<Change>> units = new TreeMap<>();
    List<Change> folders = new ArrayList<>();
    for (int i = 0; i < offered.size(); i++) {
      Change change = offered.get(i);
      boolean onlyFolder =
          Stream.of(change.before(), change.after())
              .flatMap(Optional::stream)
              .allMatch(Version::isFolder);
      if (change.gitFolder().isPresent() && !change.guarded()) {
        units.computeIfAbsent(change.gitFolder().get(), _ -> new ArrayList<>()).add(change);
      } else if (onlyFolder
          && change.before().isPresent() != change.after().isPresent()
          && i + 1 < offered.size()
          && offered.get(i + 1).path().within(change.path())) {
        folders.add(change);
      } else {
        units.put(change.path(), List.of(change));
      }
    }
    List<Change> chosen = new ArrayList<>();
    char answer = 'n';
    for (Map.Entry<FilePath, List<Change>> unit : units.entrySet()) {
      while (answer != 'a') {
        answer =
            new Prompt(console)
                .choose(
                    verb
                        + " "
                        + describe(unit.getValue().getFirst())
                        + choice.shown(unit.getKey())
                        + "? [y]es, [n]o, [d]iff, [a]ll the rest, [q]uit",
                    "yndaq");
        if (answer != 'd') {
          break;
        }
        Picker.show(host, new ChangeSet(set.run(), set.project(), unit.getValue(), List.of()));
      }
      if (answer == 'q') {
        break;
      }
      chosen.addAll(answer == 'n' ? List.of() : unit.getValue());
    }
    // A folder that comes or goes follows its content, if all of that was chosen.
    chosen.addAll(folders);
    chosen.sort(Comparator.comparing(Change::path));
    NavigableSet<FilePath> left = new TreeSet<>(offered.stream().map(Change::path).toList());
    chosen.forEach(change -> left.remove(change.path()));
    Set<Change> followers = new HashSet<>(folders);
    return chosen.stream()
        .filter(change -> {
          FilePath next = left.higher(change.path());
          return !followers.contains(change) || next == null || !next.within(change.path());
        })
        .toList();
  }

  private static String describe(Change change) {
    if (change.gitFolder().isPresent() && !change.guarded()) {
      return "the commits and other changes in ";
    }
    return change.before().isEmpty()
        ? "the addition of "
        : change.after().isEmpty() ? "the deletion of " : "the change to ";
  }

  static void show(Host host, ChangeSet set) {
    try (Page page = Page.on(host, Fd.standard(2))) {
      Report.ofAll(host, set).print(page);
    }
  }
}
