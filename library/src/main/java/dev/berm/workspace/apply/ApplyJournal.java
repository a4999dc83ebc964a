package dev.berm.workspace.apply;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.OpenFiles;
import dev.berm.os.SyncBatch;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import dev.berm.workspace.overlay.ApplyFolders;
import dev.berm.workspace.overlay.Baseline;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.PagedList;
import dev.berm.workspace.overlay.PathChange;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The write-ahead record of one apply or undo. It is in the project's "pending" folder before the
 * host is touched, and leaves it only when all is done or rolled back.
 *
 * @param folder holds the plan, the marks of progress, and the versions that were replaced
 * @param held the name of the held changes
 * @param name sorts by time, and marks the temporary files
 * @param undoes the name of the apply or the run that this takes back, or empty
 * @param roots where a run that is taken back could write; empty for any other journal
 * @param stores the folders from which an undo moves files instead of copying them
 * @param steps sorted by path
 * @param opened the held changes, unless the command that had them open is dead
 */
record ApplyJournal(
    Project project,
    FilePath folder,
    String held,
    String name,
    String undoes,
    List<FilePath> roots,
    List<FilePath> stores,
    List<ApplyStep> steps,
    Optional<ChangeStore> opened) {
  /** The mark that every new file is ready, with their content stamps. */
  static final String STAGED = "staged";

  /** The mark that the host has all the changes, with each path's stamp. */
  static final String DONE = "done";

  /** Version 1 had the steps in the plan, and each mark in a JSON file. */
  private static final int VERSION = 2;

  private static final String STEPS = "steps.v2";
  private static final int BLOCK = 4096;

  /** An apply, or the undo of one. Stops if the host has changed a path since it was compared. */
  static ApplyJournal of(
      ChangeStore store, List<PathChange> changes, Map<FilePath, Stat> found, String undoes) {
    List<FilePath> stores = storesOf(store.project(), store.name(), undoes);
    return of(store, undoes, List.of(), stores, new PlannedSteps(changes, found));
  }

  static ApplyJournal of(
      ChangeStore store,
      String undoes,
      List<FilePath> roots,
      List<FilePath> stores,
      List<ApplyStep> steps) {
    return new ApplyJournal(
        store.project(),
        ApplyFolders.pending(store.project().state()),
        store.name(),
        Long.toString(System.currentTimeMillis()),
        undoes,
        roots,
        stores,
        steps,
        Optional.of(store));
  }

  private static List<FilePath> storesOf(Project project, String held, String apply) {
    return apply.isEmpty()
        ? List.of()
        : List.of(ApplyFolders.of(project, held, apply).child("old"));
  }

  static Optional<ApplyJournal> read(Project project, FilePath folder) {
    Map<String, Object> plan = StateFile.read(folder.child(ApplyFolders.PLAN), VERSION);
    if (plan.isEmpty()) {
      return Optional.empty();
    }
    String held = String.valueOf(plan.get("held"));
    String undoes = String.valueOf(plan.get("undoes"));
    boolean first = plan.containsKey("steps");
    return Optional.of(
        new ApplyJournal(
            project,
            folder,
            held,
            String.valueOf(plan.get("name")),
            undoes,
            StateFile.paths(plan, "roots"),
            first ? storesOf(project, held, undoes) : StateFile.paths(plan, "stores"),
            first
                ? Json.list(plan, "steps").stream()
                    .map(row ->
                        ApplyStep.read(((List<?>) row).stream().map(String::valueOf).iterator()))
                    .toList()
                : PagedList.read(folder.child(STEPS), ApplyStep.FORMAT),
            Optional.empty()));
  }

  /** Returns the journal with its steps as they are written. */
  ApplyJournal write(SyncBatch batch) throws Errno {
    List<ApplyStep> written;
    try (PagedList.Writer<ApplyStep> out =
        new PagedList.Writer<>(folder.child(STEPS), ApplyStep.FORMAT)) {
      for (ApplyStep step : steps) {
        out.add(step);
      }
      written = out.finish();
    }
    batch.add(folder.child(STEPS));
    StateFile.write(
        folder.child(ApplyFolders.PLAN),
        Json.object(
            "version", VERSION,
            "held", held,
            "name", name,
            "undoes", undoes,
            "roots", roots,
            "stores", stores),
        batch);
    return new ApplyJournal(project, folder, held, name, undoes, roots, stores, written, opened);
  }

  /**
   * Sets disk space aside, by fallocate, for what is written once the host has all the changes: a
   * new baseline and, for an undo, the layer's folders and copies of git's files. By then there is
   * no rollback, so ENOSPC must come earlier.
   */
  void reserveSpace() throws Errno {
    long size = 16 * BLOCK + Baseline.sizeOnDisk(heldFolder());
    FilePath parent = FilePath.ROOT;
    for (ApplyStep step : steps) {
      size += 2L * step.path().toString().length() + 64;
      if (isUndo() && (step.hadFolder() || !step.path().parent().equals(parent))) {
        parent = step.path().parent();
        size += BLOCK;
      }
      if (isUndo() && UndoneChanges.needsBase(step)) {
        size += BLOCK + Stat.of(step.source()).map(Stat::size).orElse(0L);
      }
    }
    try (Fd file = NoFollowFiles.createSeekable(reserve())) {
      OpenFiles.reserve(file, size);
    }
  }

  FilePath reserve() {
    return folder.child("reserve");
  }

  /** Starts a mark, which needs one stamp for each step. */
  PagedList.Writer<String> mark(String mark) throws Errno {
    return PagedList.writer(folder.child(mark + ".v2"));
  }

  boolean has(String mark) {
    return Stat.exists(folder.child(mark + ".v2")) || Stat.exists(folder.child(mark + ".json"));
  }

  /** One for each step, or none if the mark was not reached. */
  List<String> stamps(String mark) {
    return Stat.exists(folder.child(mark + ".v2"))
        ? PagedList.read(folder.child(mark + ".v2"))
        : StateFile.strings(StateFile.read(folder.child(mark + ".json")), "stamps");
  }

  /** The number of the step at a path, or a negative one. */
  int find(FilePath path) {
    return PagedList.search(steps, step -> step.path().compareTo(path));
  }

  /** Where the version that a step replaced is kept. */
  FilePath old(int step) {
    return folder.child("old/" + step);
  }

  FilePath heldFolder() {
    return ChangeStore.folderOf(project, held);
  }

  boolean isUndo() {
    return !undoes.isEmpty();
  }

  boolean undoesApply() {
    return isUndo() && roots.isEmpty();
  }
}
