package dev.berm.changes;

import dev.berm.BermException;
import dev.berm.audit.PastRun;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.host.StateFile;
import dev.berm.policy.Guards;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;

/**
 * One run's held changes, in Berm's state folder. Whoever has this object has the only lock on
 * them: the kernel would let two runs mount one layer, and corrupt it.
 */
public final class Held implements AutoCloseable {
  private static final String RECORD = "record.json";
  private static final int PATIENCE = 100; // of 20 ms each, for a command that only looks

  private final Project project;
  private final FilePath folder;
  private final Fd lock;
  private final List<Layer> layers = new ArrayList<>();
  private final List<Object> guards;
  private final List<Object> runs;
  private final boolean review;

  /** When the run that last used the layers started, by the file systems' clock; 0 once settled. */
  private long start;

  private Held(Project project, FilePath folder, Fd lock, Map<String, Object> record) {
    this.project = project;
    this.folder = folder;
    this.lock = lock;
    this.guards = new ArrayList<>(Json.list(record, "guards"));
    this.runs = new ArrayList<>(Json.list(record, "runs"));
    this.review = Objects.equals(record.get("review"), true);
    this.start = record.get("start") instanceof Number number ? number.longValue() : 0;
    for (Object item : Json.list(record, "layers")) {
      List<?> paths = (List<?>) item;
      addLayer(
          FilePath.of(paths.get(0).toString()),
          FilePath.of(paths.get(1).toString()),
          paths.get(2).equals(true));
    }
  }

  static FilePath home(Project project) {
    return project.state().child("held");
  }

  /** The names of a project's held changes, by their last run, the latest first. */
  public static List<String> names(Project project) {
    NavigableMap<String, String> byLastRun = new TreeMap<>();
    for (ExactFiles.Entry entry : ExactFiles.listIfPossible(home(project))) {
      List<String> runs = runs(project, entry.name());
      if (!runs.isEmpty()) {
        byLastRun.put(runs.getLast() + entry.name(), entry.name());
      }
    }
    return List.copyOf(byLastRun.descendingMap().values());
  }

  /** The run that gave the changes their name, and those that continued on them. */
  public static List<String> runs(Project project, String name) {
    Map<String, Object> record = StateFile.read(home(project).child(name).child(RECORD));
    return Json.list(record, "runs").stream().map(Object::toString).toList();
  }

  /** Every project that has held changes. */
  public static List<Project> projects(Host host) {
    FilePath all = Project.states(host);
    List<Project> projects = new ArrayList<>();
    for (ExactFiles.Entry state : ExactFiles.listIfPossible(all)) {
      FilePath home = all.child(state.name()).child("held");
      ExactFiles.listIfPossible(home).stream()
          .map(entry -> StateFile.read(home.child(entry.name()).child(RECORD)).get("project"))
          .filter(Objects::nonNull)
          .findFirst()
          .ifPresent(root -> projects.add(new Project(FilePath.of(String.valueOf(root)), all)));
    }
    return projects;
  }

  /**
   * Removes, in every project, the folders of runs that were killed before they wrote their record
   * or after they removed it. Those hold no changes. Returns the bytes freed.
   */
  public static long removeUnrecorded(Host host) throws IOException {
    FilePath all = Project.states(host);
    long freed = 0;
    for (ExactFiles.Entry state : ExactFiles.listIfPossible(all)) {
      FilePath home = all.child(state.name()).child("held");
      for (ExactFiles.Entry entry : ExactFiles.listIfPossible(home)) {
        FilePath folder = home.child(entry.name());
        try (Fd lock = ExactFiles.open(folder)) {
          if (!Stat.exists(folder.child(RECORD))
              && !PastRun.of(host, entry.name()).isRunning()
              && lock.tryLock()
              && !Stat.exists(folder.child(RECORD))) { // the run may have ended meanwhile
            freed += Entries.removeTree(folder);
          }
        } catch (Errno e) {
          if (!e.isAbsence()) {
            throw e;
          }
        }
      }
    }
    return freed;
  }

  /** Whether any of the changes is neither applied nor discarded. A live run's may be. */
  public static boolean isWaiting(Project project, String name) {
    try (Held held = openIfFree(project, name).orElse(null)) {
      return held == null || !held.compare().changeSet().changes().isEmpty();
    }
  }

  public static Held create(Project project, String run, boolean review) throws IOException {
    FilePath folder = home(project).child(run);
    ExactFiles.makeFolders(folder);
    Fd lock = ExactFiles.open(folder);
    lock.lock();
    return new Held(project, folder, lock, Json.object("review", review, "runs", List.of(run)));
  }

  /** Opens changes that are not under review, or new ones, and waits for as long as it takes. */
  static Held await(Project project, String name) throws IOException {
    FilePath folder = home(project).child(name);
    return read(project, folder, FolderLock.await(folder));
  }

  /** The same, but empty while another command has them open. */
  static Optional<Held> takeIfFree(Project project, String name) throws IOException {
    FilePath folder = home(project).child(name);
    ExactFiles.makeFolders(folder);
    return FolderLock.ifFree(folder).map(lock -> read(project, folder, lock));
  }

  private static Held read(Project project, FilePath folder, Fd lock) {
    try {
      Map<String, Object> record = StateFile.read(folder.child(RECORD));
      return new Held(
          project,
          folder,
          lock,
          record.isEmpty() ? Json.object("runs", List.of(folder.name())) : record);
    } catch (RuntimeException e) {
      lock.close();
      throw e;
    }
  }

  /** Whether the changes have no layer over any other root. It needs no lock. */
  static boolean hasOnly(Project project, String name, Layer layer) {
    return Json.list(StateFile.read(home(project).child(name).child(RECORD)), "layers").stream()
        .allMatch(item -> ((List<?>) item).getFirst().equals(layer.root().toString()));
  }

  /** Waits a moment for another command, and refuses if a run is using the changes. */
  public static Held open(Project project, String name) {
    for (int attempt = 0; attempt < PATIENCE; attempt++) {
      Optional<Held> held = openIfFree(project, name);
      if (held.isPresent()) {
        return held.get();
      }
      LockSupport.parkNanos(20_000_000);
    }
    throw new BermException(
        "the changes of run "
            + name
            + " are in use by a run or another command; wait until it ends");
  }

  public static Optional<Held> openIfFree(Project project, String name) {
    FilePath folder = home(project).child(name);
    try {
      Fd lock = ExactFiles.open(folder);
      if (!lock.tryLock()) {
        lock.close();
        return Optional.empty();
      }
      try {
        return Optional.of(new Held(project, folder, lock, StateFile.read(folder.child(RECORD))));
      } catch (RuntimeException e) {
        lock.close();
        throw e;
      }
    } catch (IOException e) {
      throw new BermException("open " + folder, e, "check its permissions");
    }
  }

  public String name() {
    return folder.name();
  }

  public Project project() {
    return project;
  }

  FilePath folder() {
    return folder;
  }

  public boolean isReview() {
    return review;
  }

  long start() {
    return start;
  }

  List<Layer> layers() {
    return List.copyOf(layers);
  }

  Optional<Layer> layerOf(FilePath path) {
    return layers.reversed().stream().filter(layer -> path.within(layer.root())).findFirst();
  }

  static FilePath store(FilePath folder, int layer) {
    return folder.resolve("layers/" + layer);
  }

  Layer addLayer(FilePath root, FilePath top, boolean swept) {
    Layer layer = new Layer(root, top, store(folder, layers.size()), swept);
    layers.add(layer);
    return layer;
  }

  Guards guards() {
    return Guards.read(guards);
  }

  void addRun(String run, Guards rules) {
    guards.add(rules.describe());
    if (!runs.contains(run)) {
      runs.add(run);
    }
  }

  void save(long startOfRun) {
    start = startOfRun;
    StateFile.write(
        folder.child(RECORD),
        Json.object(
            "project", project.root(),
            "runs", runs,
            "review", review,
            "start", start,
            "layers",
                layers.stream()
                    .map(layer -> List.of(layer.root(), layer.top(), layer.swept()))
                    .toList(),
            "guards", guards));
  }

  /** The changes as they stand against the host. After a killed run, this first tidies up. */
  public Comparison compare() {
    try {
      if (start != 0) {
        Settling.settle(this);
      }
      return new Comparison(this);
    } catch (IOException e) {
      throw new BermException(
          "compare the changes in " + folder + " with the host",
          e,
          "make room there or check the permissions, or drop them with: berm discard " + name());
    }
  }

  /** Drops every change, and returns the bytes freed. What undo needs stays. */
  public long discardAll() throws IOException {
    layers.clear();
    save(0);
    long freed = 0;
    for (ExactFiles.Entry entry : ExactFiles.list(folder)) {
      if (!entry.name().equals(RECORD) && !entry.name().equals(History.FOLDER)) {
        freed += Entries.removeTree(folder.child(entry.name()));
      }
    }
    return freed;
  }

  /** Drops the changes and what undo needs, and returns the bytes freed. */
  public long delete() throws IOException {
    ExactFiles.remove(folder.child(RECORD)); // half of a layer must never be applied
    return Entries.removeTree(folder);
  }

  @Override
  public void close() {
    lock.close();
  }
}
