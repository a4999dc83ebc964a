package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.changes.Change;
import dev.berm.changes.ChangeSet;
import dev.berm.changes.Held;
import dev.berm.changes.HeldNames;
import dev.berm.changes.Selection;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.host.Trail;
import dev.berm.journal.RunNames;
import dev.berm.text.FilePath;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The run and the paths that a command's {@code [RUN] [-- PATH...]} names.
 *
 * @param named as the user wrote it
 */
record HeldChoice(Project project, Optional<String> named, List<FilePath> paths) {
  static HeldChoice of(Host host, Arguments arguments) {
    Project project =
        Project.find(
            host, Optional.of(RunNames.locateProject(host, arguments.project()).toString()));
    List<String> words = arguments.beforeDashes();
    if (words.size() > 1) {
      throw new BermException(
          "unexpected \"" + words.get(1) + "\"; name one run, and put -- before paths");
    }
    List<FilePath> paths = new ArrayList<>();
    for (String word : arguments.words().subList(words.size(), arguments.words().size())) {
      FilePath path = host.folder().resolve(word); // it may be a link, which is not followed
      paths.add(
          path.within(project.root()) ? path : Trail.real(path.parent()).resolve(path.name()));
    }
    return new HeldChoice(project, words.stream().findFirst(), paths);
  }

  /** The named run's whole name. */
  Optional<String> run() {
    return named.map(start -> RunNames.find(project, start));
  }

  Held open() {
    return Held.open(
        project,
        named
            .map(start -> HeldNames.find(project, start))
            .orElseGet(() -> HeldNames.latest(project)));
  }

  /** The changes at or beneath the paths, each of which must name one. */
  List<Change> among(List<Change> all) {
    for (FilePath path : paths) {
      if (all.stream().noneMatch(change -> change.path().within(path))) {
        throw new BermException(
            "there is no change at " + path + "; list them with: berm diff --stat");
      }
    }
    return paths.isEmpty() ? all : Selection.beneath(all, paths);
  }

  /** An earlier run is never chosen unasked, but it should not be forgotten. */
  void mentionOthers(ChangeSet latest, Console console) {
    if (named.isEmpty() && latest.changes().isEmpty()) {
      for (String name : Held.names(project)) {
        if (!name.equals(latest.run()) && Held.isWaiting(project, name)) {
          console.say("the earlier run " + name + " still has changes held; name it to see them");
        }
      }
    }
  }

  String shown(FilePath path) {
    return path.within(project.root()) ? path.relativeTo(project.root()) : path.toString();
  }
}
