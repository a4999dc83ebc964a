package dev.berm.changes;

import dev.berm.BermException;
import dev.berm.host.Project;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;

/** Takes back what a run did in place, and holds it, so that an apply does it again. */
public final class TakeBack {
  private TakeBack() {}

  /**
   * Carries out the changes, all or none.
   *
   * @param held from {@link Held#forUndone}
   * @param roots the folders and files that the run could write, which hold every change
   * @param changes from the host's present version to the one to restore. A source that is the path
   *     itself changes only its mode. Name the git folder of git's own files, so that a later "git
   *     status" makes no conflict.
   * @param found what the host had at each path when the changes were worked out
   * @param stores a source within one of these is used up, and any other is copied
   */
  public static void run(
      Held held,
      List<FilePath> roots,
      List<Change> changes,
      Map<FilePath, Stat> found,
      List<FilePath> stores,
      Consumer<String> tell) {
    for (Change change : changes) {
      if (!change.path().withinAny(roots)) {
        throw new IllegalArgumentException(change.path() + " lies in none of " + roots);
      }
    }
    if (!changes.isEmpty()) {
      held.requireIntact();
      List<Step> steps = new PlannedSteps(changes, found);
      new Transaction(Journal.of(held, held.name(), roots, stores, steps), tell).run();
    }
  }

  /**
   * For a path of the host, the files and links in which a run's undone changes keep some version
   * of it. The function is valid until those changes are next applied, undone or discarded.
   */
  public static Function<FilePath, List<FilePath>> versions(Project project, String run) {
    String name = Held.undoneName(run);
    List<Layer> layers = Held.layers(project, name);
    List<Journal> journals = new ArrayList<>();
    for (String kind : List.of(History.FOLDER, History.TAKEN)) {
      FilePath home = Held.home(project).child(name).child(kind);
      for (ExactFiles.Entry entry : ExactFiles.listIfPossible(home)) {
        try {
          Journal.read(project, home.child(entry.name())).ifPresent(journals::add);
        } catch (BermException damaged) {
          // It offers no version, and the others still do.
        }
      }
    }
    return path -> {
      List<FilePath> files = new ArrayList<>();
      for (Layer layer : layers) {
        if (path.within(layer.root())
            && hasContent(layer.held(path))
            && !ExactFiles.mayPassLink(layer.held(path).parent())) {
          files.add(layer.held(path));
        }
      }
      for (Journal journal : journals) {
        int step = journal.find(path);
        if (step >= 0 && hasContent(journal.old(step))) {
          files.add(journal.old(step));
        }
      }
      return files;
    };
  }

  private static boolean hasContent(FilePath file) {
    return Stat.of(file)
        .filter(stat -> stat.kind() == Stat.Kind.FILE || stat.kind() == Stat.Kind.LINK)
        .isPresent();
  }

  /** When the last undo, of a run or of an apply, put something into those held changes. */
  public static Optional<Instant> latest(Project project, String held) {
    return Held.undone(project, held);
  }
}
