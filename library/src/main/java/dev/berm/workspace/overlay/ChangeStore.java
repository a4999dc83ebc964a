package dev.berm.workspace.overlay;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.SyncBatch;
import dev.berm.policy.files.ProtectedPaths;
import dev.berm.state.FolderLock;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/**
 * One run's held changes, in Berm's state folder. An open store holds an exclusive lock, since
 * overlayfs would let two runs mount one upper folder and corrupt it.
 */
public final class ChangeStore implements AutoCloseable {
  private static final String RECORD = "record.json";
  private static final String UNDONE = "-undone";
  private static final int MAX_ATTEMPTS = 100; // 20 ms apart

  private final Project project;
  private final FilePath folder;
  private final Optional<Fd> lock;
  private final List<UpperDir> layers = new ArrayList<>();
  private final List<Object> protectedPaths = new ArrayList<>();
  private final List<Object> runs = new ArrayList<>();
  private boolean review;

  /** When the last run started, by the file system's clock; 0 once the layers are normalized. */
  private long start;

  /** When an undo last put something into the layers, in milliseconds; 0 if none has. */
  private long undone;

  /** Why record.json cannot be read. Such changes can only be discarded. */
  private Optional<BermException> damage = Optional.empty();

  private ChangeStore(Project project, FilePath folder, Optional<Fd> lock) {
    this.project = project;
    this.folder = folder;
    this.lock = lock;
  }

  /** Reads the record, which may be missing or damaged. */
  private ChangeStore load() {
    layers.clear();
    protectedPaths.clear();
    runs.clear();
    FilePath file = folder.child(RECORD);
    try {
      Map<String, Object> record = StateFile.read(file);
      protectedPaths.addAll(Json.list(record, "guards"));
      runs.addAll(Json.list(record, "runs"));
      review = Objects.equals(record.get("review"), true);
      start = record.get("start") instanceof Number number ? number.longValue() : 0;
      undone = record.get("undone") instanceof Number number ? number.longValue() : 0;
      for (Object item : Json.list(record, "layers")) {
        if (!(item instanceof List<?> row) || row.size() < 3) {
          throw new BermException("read " + file, new IOException("it names no layer"), "");
        }
        addLayer(
            FilePath.of(row.get(0).toString()),
            FilePath.of(row.get(1).toString()),
            row.get(2).equals(true),
            row.size() > 3 && row.get(3).equals(true));
      }
    } catch (BermException e) {
      layers.clear();
      named();
      IOException cause = e.getCause() instanceof IOException known ? known : new IOException(e);
      String remedy =
          "upgrade Berm, or if the file is damaged, drop those changes with: berm discard ";
      damage = Optional.of(new BermException("read " + file, cause, remedy + runs.getFirst()));
    }
    return this;
  }

  /** Changes without a record belong to the run that they are named after. */
  private ChangeStore named() {
    if (runs.isEmpty()) {
      runs.add(name().endsWith(UNDONE) ? name().substring(0, name().lastIndexOf(UNDONE)) : name());
    }
    return this;
  }

  private static ChangeStore readUnlocked(Project project, String name) {
    return new ChangeStore(project, folderOf(project, name), Optional.empty()).load();
  }

  /** For the copy that {@link LiveLayers} makes, which needs no lock. */
  static ChangeStore ofCopy(Project project, FilePath folder) {
    return new ChangeStore(project, folder, Optional.empty()).load();
  }

  boolean isCopy() {
    return !folder.parent().equals(home(project));
  }

  /** Reads the store of a pending journal. Until that is concluded, no other command uses it. */
  public static ChangeStore reread(Project project, String name, Optional<ChangeStore> opened) {
    return opened.map(ChangeStore::load).orElseGet(() -> readUnlocked(project, name)).named();
  }

  public static FilePath folderOf(Project project, String name) {
    return home(project).child(name);
  }

  public static FilePath home(Project project) {
    return project.state().child("held");
  }

  /** The names of a project's held changes, by their last run or undo, the latest first. */
  public static List<String> names(Project project) {
    return NoFollowFiles.listIfPossible(home(project)).stream()
        .map(entry -> readUnlocked(project, entry.name()))
        .filter(held -> !held.runs.isEmpty())
        .map(held -> Map.entry(held.latestUse() + held.name(), held.name()))
        .sorted(Map.Entry.<String, String>comparingByKey().reversed())
        .map(Map.Entry::getValue)
        .toList();
  }

  /** The later of the last run and the last undo, in the format of a run's name. */
  private String latestUse() {
    String run = runs.getLast().toString();
    if (undone == 0) {
      return run;
    }
    String undo =
        DateTimeFormatter.ofPattern("uuuuMMdd-HHmmss-SSS", Locale.ROOT)
            .format(Instant.ofEpochMilli(undone).atOffset(ZoneOffset.UTC));
    return undo.compareTo(run) > 0 ? undo : run;
  }

  /** The run that gave the changes their name, and those that continued on them. */
  public static List<String> runs(Project project, String name) {
    return readUnlocked(project, name).runs.stream().map(Object::toString).toList();
  }

  /** Whether a run has the layers mounted, or was killed while it had. */
  public static boolean needsNormalizing(Project project, String name) {
    return readUnlocked(project, name).start != 0;
  }

  /** While this file exists, the layers lack work that is on another machine. */
  public static FilePath unfetchedRecord(Project project, String name) {
    return folderOf(project, name).child("unfetched.json");
  }

  public boolean isUnfetched() {
    return Stat.exists(unfetchedRecord(project, name()));
  }

  public static List<UpperDir> layers(Project project, String name) {
    return readUnlocked(project, name).layers();
  }

  /** When an undo last added to the changes, in milliseconds, or 0. */
  public static long lastUndo(Project project, String name) {
    return readUnlocked(project, name).undone;
  }

  public static String undoneName(String run) {
    return run + UNDONE;
  }

  /** Every project that has held changes. */
  public static List<Project> projects(HostEnvironment host) {
    Map<FilePath, Project> byHome = new LinkedHashMap<>();
    for (FilePath folder : allFolders(host)) {
      try {
        if (!byHome.containsKey(folder.parent())
            && StateFile.read(folder.child(RECORD)).get("project") instanceof String root) {
          byHome.put(folder.parent(), Project.at(host, FilePath.of(root)));
        }
      } catch (BermException damaged) {
        // Another of the project's records may be intact.
      }
    }
    return List.copyOf(byHome.values());
  }

  private static List<FilePath> allFolders(HostEnvironment host) {
    List<FilePath> folders = new ArrayList<>();
    for (FilePath state : NoFollowDirs.children(Project.states(host))) {
      folders.addAll(NoFollowDirs.children(state.child("held")));
    }
    return folders;
  }

  /**
   * Removes, in every project, the folders of runs that were killed before they wrote their record
   * or after they removed it. Those hold no changes. Returns the bytes freed.
   */
  public static long removeUnrecorded(HostEnvironment host) throws IOException {
    long freed = 0;
    for (FilePath folder : allFolders(host)) {
      if (!Stat.exists(folder.child(RECORD))
          && !RunLog.of(host, folder.name()).isRunning()
          && !ApplyFolders.isPendingIn(folder.parent().parent())) { // an undo may be filling it
        try (Fd lock = FolderLock.ifFree(folder).orElse(null)) {
          // The run may have written its record and ended meanwhile.
          if (lock != null && !Stat.exists(folder.child(RECORD))) {
            freed += NoFollowDirs.removeTree(folder);
          }
        }
      }
    }
    return freed;
  }

  /** Whether any of the changes is neither applied nor discarded. A live run's may be. */
  public static boolean isWaiting(Project project, String name) {
    try (ChangeStore held = openIfFree(project, name).orElse(null)) {
      return held == null
          || held.isDamaged()
          || held.isUnfetched()
          || !held.compare().changeSet().changes().isEmpty();
    }
  }

  public static ChangeStore create(Project project, String run, boolean review) throws IOException {
    FilePath folder = folderOf(project, run);
    ChangeStore held = new ChangeStore(project, folder, Optional.of(FolderLock.await(folder)));
    held.review = review;
    held.runs.add(run);
    return held;
  }

  /** Opens or creates the store for what is undone of a run. It waits like {@link #open}. */
  public static ChangeStore forUndone(Project project, String run) {
    String name = undoneName(run);
    return retryWhileLocked(
        name,
        () -> {
          try {
            return takeIfFree(project, name);
          } catch (IOException e) {
            throw new BermException(
                "make " + folderOf(project, name), e, "make room there, or check its permissions");
          }
        });
  }

  /** Opens or creates a store, and blocks until it is unlocked. Not for one that is mounted. */
  static ChangeStore await(Project project, String name) throws IOException {
    FilePath folder = folderOf(project, name);
    return read(project, folder, FolderLock.await(folder));
  }

  /** Like {@link #await}, but empty while another command has the store open. */
  static Optional<ChangeStore> takeIfFree(Project project, String name) throws IOException {
    FilePath folder = folderOf(project, name);
    return FolderLock.createIfFree(folder).map(lock -> read(project, folder, lock));
  }

  private static ChangeStore read(Project project, FilePath folder, Fd lock) {
    return new ChangeStore(project, folder, Optional.of(lock)).load().named();
  }

  /** Waits two seconds for another command, and then fails, since a run may have the store. */
  public static ChangeStore open(Project project, String name) {
    return retryWhileLocked(name, () -> openIfFree(project, name));
  }

  private static ChangeStore retryWhileLocked(String name, Supplier<Optional<ChangeStore>> ifFree) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      Optional<ChangeStore> held = ifFree.get();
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

  public static Optional<ChangeStore> openIfFree(Project project, String name) {
    FilePath folder = folderOf(project, name);
    try {
      Fd lock = NoFollowFiles.open(folder);
      if (!lock.tryLock()) {
        lock.close();
        return Optional.empty();
      }
      return Optional.of(read(project, folder, lock));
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

  public FilePath folder() {
    return folder;
  }

  public boolean isReview() {
    return review;
  }

  public boolean isDamaged() {
    return damage.isPresent();
  }

  public void requireIntact() {
    if (damage.isPresent()) {
      throw damage.get();
    }
  }

  LaunchState launch() {
    return new LaunchState(this);
  }

  long start() {
    return start;
  }

  public List<UpperDir> layers() {
    return List.copyOf(layers);
  }

  public Optional<UpperDir> layerOf(FilePath path) {
    for (int i = layers.size() - 1; i >= 0; i--) {
      if (path.within(layers.get(i).root())) {
        return Optional.of(layers.get(i));
      }
    }
    return Optional.empty();
  }

  static FilePath layerFolder(FilePath folder, int layer) {
    return folder.resolve("layers/" + layer);
  }

  UpperDir addLayer(FilePath root, FilePath top) {
    return addLayer(root, top, false, false);
  }

  public UpperDir addLayer(FilePath root, FilePath top, boolean protectedOnly, boolean fromUndo) {
    UpperDir dir =
        new UpperDir(root, top, layerFolder(folder, layers.size()), protectedOnly, fromUndo);
    layers.add(dir);
    return dir;
  }

  public ProtectedPaths protectedPaths() {
    return ProtectedPaths.read(protectedPaths);
  }

  void addRun(String run, ProtectedPaths rules) {
    protectedPaths.add(rules.describe());
    if (!runs.contains(run)) {
      runs.add(run);
    }
  }

  void save(long startOfRun) {
    requireIntact();
    start = startOfRun;
    StateFile.write(folder.child(RECORD), record());
  }

  /** For a run whose work could not be found again without the record. */
  public void addRecordTo(SyncBatch batch) {
    batch.add(folder.child(RECORD));
    batch.addName(folder);
  }

  /** Records that no run uses the layers, after syncing the batch. */
  void saveNormalized(SyncBatch batch) {
    start = 0;
    batch.addName(folder);
    StateFile.write(folder.child(RECORD), record(), batch);
  }

  public void saveUndone(long millis, SyncBatch batch) {
    undone = millis;
    StateFile.write(folder.child(RECORD), record(), batch);
  }

  private Map<String, Object> record() {
    return Json.object(
        "project", project.root(),
        "runs", runs,
        "review", review,
        "start", start,
        "undone", undone,
        "layers",
            layers.stream()
                .map(dir -> List.of(dir.root(), dir.top(), dir.protectedOnly(), dir.fromUndo()))
                .toList(),
        "guards", protectedPaths);
  }

  /** Compares the layers with the host. After a killed run, this first normalizes them. */
  public OverlayDiff compare() {
    requireIntact();
    if (start != 0 && isUnfetched()) {
      // A live run holds the lock, so its store is only ever read as a copy.
      String where =
          isCopy()
              ? "on another machine until the run ends"
              : "still on another machine; run: berm fetch " + name();
      throw new BermException("the work of run " + runs.getLast() + " is " + where);
    }
    try {
      if (start != 0) {
        OverlayNormalizer.normalize(this);
      }
      return new OverlayDiff(this);
    } catch (IOException e) {
      throw new BermException(
          "compare the changes in " + folder + " with your files",
          e,
          "make room there or check the permissions, or drop them with: berm discard " + name());
    }
  }

  /** Drops every change, and returns the bytes freed. What undo needs stays. */
  public long discardAll() throws IOException {
    // One rename drops all layers: half of one must never be applied, and a full disk has no room
    // for a new record yet.
    long freed = NoFollowDirs.removeTree(folder.child("dropped"));
    if (Stat.exists(layerFolder(folder, 0).parent())) {
      NoFollowDirs.move(layerFolder(folder, 0).parent(), folder.child("dropped"));
    }
    for (NoFollowFiles.Entry entry : NoFollowFiles.list(folder)) {
      if (!entry.name().equals(RECORD) && !entry.name().equals(ApplyFolders.APPLIED)) {
        freed += NoFollowDirs.removeTree(folder.child(entry.name()));
      }
    }
    // The undo of an earlier apply would put its changes back into these layers.
    if (ApplyFolders.names(project, name()).isEmpty()) {
      layers.clear();
    }
    damage = Optional.empty();
    try {
      save(0);
    } catch (BermException full) {
      // The old record serves too, now that its layers are empty.
    }
    return freed;
  }

  /** Drops the changes and what undo needs, and returns the bytes freed. */
  public long delete() throws IOException {
    NoFollowDirs.remove(folder.child(RECORD)); // half of a layer must never be applied
    return NoFollowDirs.removeTree(folder);
  }

  @Override
  public void close() {
    if (name().endsWith(UNDONE) && lock.filter(Fd::isOpen).isPresent()) {
      NoFollowDirs.tryRemoveFolder(folder); // it stays if an undo has put changes there
    }
    lock.ifPresent(Fd::close);
  }
}
