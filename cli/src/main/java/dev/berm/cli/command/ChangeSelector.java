package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.session.CrashRecovery;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.journal.RunLookup;
import dev.berm.workspace.overlay.ChangeSelection;
import dev.berm.workspace.overlay.ChangeSet;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.ChangeStoreLookup;
import dev.berm.workspace.overlay.PathChange;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * The run and the paths that a command's {@code [RUN] [-- PATH...]} names.
 *
 * @param named as the user wrote it
 */
record ChangeSelector(Project project, Optional<String> named, List<FilePath> paths) {
  private static final int MAX_LISTED = 50;

  static ChangeSelector of(HostEnvironment host, Arguments arguments, Console console) {
    return of(host, arguments, false, console);
  }

  static ChangeSelector ofHeld(HostEnvironment host, Arguments arguments, Console console) {
    return of(host, arguments, true, console);
  }

  private static ChangeSelector of(
      HostEnvironment host, Arguments arguments, boolean held, Console console) {
    Project here =
        Project.find(
            host, Optional.of(RunLookup.locateProject(host, arguments.project()).toString()));
    List<String> words = arguments.beforeDashes();
    if (words.size() > 1) {
      throw new BermException(
          "unexpected \"" + words.get(1) + "\"; name one run, and put -- before paths");
    }
    boolean hasPaths = arguments.words().size() > words.size();
    Project project =
        !words.isEmpty()
            ? RunLookup.projectOf(host, here, words.getFirst())
            : hasPaths ? here : RunLookup.latestUsed(host, here, held);
    if (!project.root().equals(here.root())) {
      CrashRecovery.run(host, project, console::say);
      console.say("that run worked in " + host.abbreviate(project.root()));
    }
    List<FilePath> paths = new ArrayList<>();
    for (String word : arguments.words().subList(words.size(), arguments.words().size())) {
      FilePath path = host.folder().resolve(word); // it may be a link, which is not followed
      path =
          path.within(here.root()) ? path : ResolvedPath.real(path.parent()).resolve(path.name());
      boolean shared = path.within(project.root()) || path.within(here.root().child(".git"));
      paths.add(shared ? path : path.moved(here.root(), project.root()));
    }
    return new ChangeSelector(project, words.stream().findFirst(), paths);
  }

  /** The named run's whole name. */
  Optional<String> run() {
    return named.map(start -> RunLookup.find(project, start));
  }

  ChangeStore open() {
    return ChangeStore.open(
        project,
        named
            .map(start -> ChangeStoreLookup.find(project, start))
            .orElseGet(() -> ChangeStoreLookup.latest(project)));
  }

  /** The changes at or beneath the paths, each of which must name one. */
  List<PathChange> select(List<PathChange> all) {
    for (FilePath path : paths) {
      if (all.stream().noneMatch(change -> change.path().within(path))) {
        throw new BermException(
            "there is no change at " + path + "; list them with: berm diff --stat");
      }
    }
    return paths.isEmpty() ? all : ChangeSelection.beneath(all, paths);
  }

  /** Mentions earlier runs with held changes, which are never selected by default. */
  void mentionOthers(ChangeSet latest, Console console) {
    if (named.isEmpty() && latest.changes().isEmpty()) {
      for (String name : ChangeStore.names(project)) {
        if (!name.equals(latest.run()) && ChangeStore.isWaiting(project, name)) {
          console.say("the earlier run " + name + " still has changes held; name it to see them");
        }
      }
    }
  }

  /** Prints the first few paths, each followed by its remark. */
  void list(List<PathChange> changes, Function<PathChange, String> remark, Console console) {
    for (PathChange change : changes.subList(0, Math.min(changes.size(), MAX_LISTED))) {
      console.sayMore("  " + shown(change.path()) + remark.apply(change));
    }
    if (changes.size() > MAX_LISTED) {
      console.sayMore("  and " + (changes.size() - MAX_LISTED) + " more");
    }
  }

  String shown(FilePath path) {
    return path.shownFrom(project.root());
  }
}
