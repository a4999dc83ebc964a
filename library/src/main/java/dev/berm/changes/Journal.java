package dev.berm.changes;

import dev.berm.BermException;
import dev.berm.host.Project;
import dev.berm.host.StateFile;
import dev.berm.sys.Self;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/**
 * The written plan of one apply or undo. It is in the project's "pending" folder before the host is
 * touched, and leaves that folder only when all is done or all is taken back.
 *
 * @param folder holds the plan, the marks of progress, and the versions that were replaced
 * @param held the name of the held changes
 * @param name sorts by time, and marks the temporary files
 * @param undoes the name of the apply that this takes back, or empty
 */
record Journal(
    Project project, FilePath folder, String held, String name, String undoes, List<Step> steps) {
  /** The mark that every new file is ready, with their content stamps. */
  static final String STAGED = "staged.json";

  /** The mark that the host has all the changes, with each path's stamp. */
  static final String DONE = "done.json";

  static final String PLAN = "journal.json";

  static FilePath pending(Project project) {
    return project.state().child("pending");
  }

  /** Stops if the host has changed one of the paths since it was compared. */
  static Journal of(Held held, List<Change> changes, Map<FilePath, Stat> found, String undoes) {
    NavigableMap<FilePath, Step> steps = new TreeMap<>();
    for (Change change : changes) {
      Optional<Stat> host = Optional.ofNullable(found.get(change.path()));
      Optional<Stat> now = host.flatMap(_ -> Stat.of(change.path())); // empty in a closed folder
      if (now.isPresent() && !Stamp.of(host).equals(Stamp.of(now))) {
        throw new BermException(
            1, change.path() + " has just changed, so nothing was done; try again");
      }
      steps.put(change.path(), Step.of(change, host));
    }
    changes.stream()
        .map(change -> change.path().parent())
        .distinct()
        .forEach(folder ->
            Stat.of(folder)
                .filter(stat ->
                    stat.kind() == Stat.Kind.FOLDER
                        && (stat.mode() & 0700) != 0700
                        && stat.owner() == Self.uid())
                .ifPresent(stat -> steps.putIfAbsent(folder, Step.through(folder, stat.mode()))));
    String name = Long.toString(System.currentTimeMillis());
    return new Journal(
        held.project(),
        pending(held.project()),
        held.name(),
        name,
        undoes,
        List.copyOf(steps.values()));
  }

  static Optional<Journal> read(Project project, FilePath folder) {
    Map<String, Object> plan = StateFile.read(folder.child(PLAN));
    return plan.isEmpty()
        ? Optional.empty()
        : Optional.of(
            new Journal(
                project,
                folder,
                String.valueOf(plan.get("held")),
                String.valueOf(plan.get("name")),
                String.valueOf(plan.get("undoes")),
                Json.list(plan, "steps").stream().map(row -> Step.read((List<?>) row)).toList()));
  }

  void write() {
    StateFile.write(
        folder.child(PLAN),
        Json.object(
            "held",
            held,
            "name",
            name,
            "undoes",
            undoes,
            "steps",
            steps.stream().map(Step::row).toList()));
  }

  void mark(String mark, List<String> stamps) {
    StateFile.write(folder.child(mark), Json.object("stamps", stamps));
  }

  boolean has(String mark) {
    return Stat.exists(folder.child(mark));
  }

  /** One for each step, or none if the mark was not reached. */
  List<String> stamps(String mark) {
    return Json.list(StateFile.read(folder.child(mark)), "stamps").stream()
        .map(Object::toString)
        .toList();
  }

  /** Where the version that a step replaced is kept. */
  FilePath old(int step) {
    return folder.child("old").child(Integer.toString(step));
  }

  FilePath heldFolder() {
    return Held.home(project).child(held);
  }

  boolean isUndo() {
    return !undoes.isEmpty();
  }
}
