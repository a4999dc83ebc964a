package dev.berm.cli.command;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.state.HostEnvironment;
import dev.berm.workspace.diff.DiffOutput;
import dev.berm.workspace.diff.DiffReport;
import dev.berm.workspace.overlay.ChangeSet;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.PathChange;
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
final class InteractiveSelection {
  private InteractiveSelection() {}

  static List<PathChange> choose(
      String verb,
      ChangeSet set,
      List<PathChange> offered,
      ChangeSelector selector,
      HostEnvironment host,
      Console console) {
    NavigableMap<FilePath, List<PathChange>> units = new TreeMap<>();
    List<PathChange> folders = new ArrayList<>();
    for (int i = 0; i < offered.size(); i++) {
      PathChange change = offered.get(i);
      boolean onlyFolder =
          Stream.of(change.before(), change.after())
              .flatMap(Optional::stream)
              .allMatch(FileVersion::isFolder);
      if (change.gitFolder().isPresent() && !change.needsConsent()) {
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
    List<PathChange> chosen = new ArrayList<>();
    char answer = 'n';
    for (Map.Entry<FilePath, List<PathChange>> unit : units.entrySet()) {
      String what = describe(unit.getValue().getFirst()) + selector.shown(unit.getKey());
      String question = verb + " " + what + "? [y]es, [n]o, [d]iff, [a]ll the rest, [q]uit";
      while (answer != 'a' && (answer = console.choose(question, "yndaq")) == 'd') {
        show(host, new ChangeSet(set.run(), set.project(), unit.getValue(), List.of()));
      }
      if (answer == 'q') {
        break;
      }
      chosen.addAll(answer == 'n' ? List.of() : unit.getValue());
    }
    // An added or deleted folder is chosen if all of its content was.
    chosen.addAll(folders);
    chosen.sort(Comparator.comparing(PathChange::path));
    NavigableSet<FilePath> left = new TreeSet<>(offered.stream().map(PathChange::path).toList());
    chosen.forEach(change -> left.remove(change.path()));
    Set<PathChange> followers = new HashSet<>(folders);
    return chosen.stream()
        .filter(change -> {
          FilePath next = left.higher(change.path());
          return !followers.contains(change) || next == null || !next.within(change.path());
        })
        .toList();
  }

  private static String describe(PathChange change) {
    if (change.gitFolder().isPresent() && !change.needsConsent()) {
      return "the commits and other changes in ";
    }
    return change.before().isEmpty()
        ? "the addition of "
        : change.after().isEmpty() ? "the deletion of " : "the change to ";
  }

  static void show(HostEnvironment host, ChangeSet set) {
    try (DiffOutput output = DiffOutput.on(host, Fd.standard(2))) {
      DiffReport.ofAll(host, set).print(output);
    }
  }
}
