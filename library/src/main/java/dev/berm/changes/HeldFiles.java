package dev.berm.changes;

import dev.berm.BermException;
import dev.berm.host.Project;
import dev.berm.sys.Contents;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Flush;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The protected files that a run wrote, which wait for {@code berm apply --protected}. They are
 * held changes with one layer, over the root folder. It is locked only during an operation, so the
 * user may apply or discard in between. Thread-safe.
 */
public final class HeldFiles {
  /** Makes a file, a link or a whiteout at a free name. */
  private interface Maker {
    void make(FilePath draft) throws IOException;
  }

  private interface Operation {
    void run(Held held) throws IOException;
  }

  /** Some calls of this object's methods. */
  public interface Batch {
    void run() throws IOException;
  }

  private record Cached(Optional<Stat> file, Baseline baseline) {}

  private final Project project;
  private final FilePath folder;
  private final Layer layer;
  private final Set<FilePath> repositories = new HashSet<>();
  private Optional<Held> batch = Optional.empty();
  private volatile Optional<Cached> cached = Optional.empty();

  /** The name must not be that of a {@link Session}, which keeps its lock throughout. */
  public HeldFiles(Project project, String name) {
    this.project = project;
    this.folder = Held.home(project).child(name);
    this.layer = new Layer(FilePath.ROOT, FilePath.ROOT, Held.store(folder, 0), true, false);
  }

  /**
   * A link's content is its target. A file stays readable to its owner, so that it can be shown.
   */
  public void hold(FilePath path, Stat.Kind kind, int mode, byte[] content) throws IOException {
    put(
        path,
        draft -> {
          if (kind == Stat.Kind.LINK) {
            Entries.makeLink(draft, OsText.decode(content));
          } else {
            try (Fd file = ExactFiles.create(draft)) {
              file.write(content);
            }
            Entries.setMode(draft, (mode & 0777) | 0400);
          }
        });
  }

  /** Holds a copy of a file or link. */
  public void hold(FilePath path, Version version) throws IOException {
    put(path, draft -> Contents.copy(version.content(), draft, version.mode() | 0400));
  }

  public void holdDeletion(FilePath path) throws IOException {
    put(path, Entries::makeWhiteout);
  }

  /** Forgets what is held at a path. If nothing is, this costs one look at the disk. */
  public void drop(FilePath path) throws IOException {
    if (hasAnythingAt(path)) {
      locked(_ -> remove(path));
    }
  }

  /** If not, neither {@link #drop} nor {@link #moved} has anything to do there. */
  public boolean hasAnythingAt(FilePath path) {
    return Stat.exists(layer.held(path));
  }

  /** Returns false, and does nothing, while a command of the user's has the changes open. */
  public synchronized boolean runIfFree(Batch calls) throws IOException {
    try (Held held = Held.takeIfFree(project, folder.name()).orElse(null)) {
      batch = Optional.ofNullable(held);
      if (held != null) {
        calls.run();
      }
      return held != null;
    } catch (BermException e) {
      throw new IOException(e.getMessage(), e);
    } finally {
      batch = Optional.empty();
    }
  }

  /** Follows the rename of a folder, with what is held beneath it. */
  public void moved(FilePath fromFolder, FilePath toFolder) throws IOException {
    if (fromFolder.equals(toFolder) || !hasAnythingAt(fromFolder)) {
      return;
    }
    locked(_ -> {
      Baseline baseline = baseline();
      for (FilePath from : heldBeneath(fromFolder)) {
        FilePath to = from.moved(fromFolder, toFolder);
        remove(to);
        ExactFiles.remove(baseline.copyOf(to));
        if (Stat.exists(baseline.copyOf(from))) {
          Entries.hardLink(baseline.copyOf(from), baseline.copyOf(to));
        }
        makeWayTo(to);
        Entries.replace(layer.held(from), layer.held(to));
        ExactFiles.remove(baseline.copyOf(from));
        reopen(to);
      }
      List<FilePath> before = List.copyOf(repositories);
      repositories.clear();
      before.forEach(at -> repositories.add(at.moved(fromFolder, toFolder)));
    });
  }

  /** The file or link that is held at a path. This never waits for the lock. */
  public Optional<Version> version(FilePath path) {
    return entry(path)
        .filter(stat -> stat.kind() != Stat.Kind.DEVICE && !baseline().isClosed(path))
        .map(stat -> Version.of(layer.held(path), stat));
  }

  /** The paths still held. If there are none, and no apply to undo, nothing stays on the disk. */
  public List<FilePath> finish() throws IOException {
    List<FilePath> paths = new ArrayList<>();
    if (Stat.exists(folder) && Held.hasOnly(project, folder.name(), layer)) {
      locked(held -> {
        for (FilePath gone : EnclosingRepositories.gone(repositories)) {
          for (FilePath path : heldBeneath(gone)) {
            remove(path);
          }
        }
        List<Change> changes = held.compare().changeSet().changes();
        new SeenChanges(held).list(changes);
        changes.stream()
            .filter(change -> !Version.isFolder(change.after()))
            .forEach(change -> paths.add(change.path()));
        if (paths.isEmpty() && History.of(project, held.name()).isEmpty()) {
          held.delete();
        } else {
          Flush flush = new Flush();
          flush.addAllAround(folder);
          flush.run();
        }
      });
    }
    return List.copyOf(paths);
  }

  /** Takes what the host has now for the version that the held one was made from. */
  void rebase(FilePath path) throws IOException {
    locked(_ -> keepBase(path));
  }

  private void put(FilePath path, Maker maker) throws IOException {
    locked(held -> {
      if (held.layers().isEmpty()) {
        Entries.removeTree(layer.store()); // a discard may have been cut short
        held.addLayer(layer.root(), layer.top(), layer.swept());
        held.save(0);
      }
      // An edit that the host made since the first version was held stays a conflict.
      if (entry(path).isEmpty() || baseline().isClosed(path)) {
        remove(path);
        reopen(path);
        keepBase(path);
      }
      makeWayTo(path);
      replace(layer.held(path), maker);
      repositories.addAll(EnclosingRepositories.of(path));
    });
  }

  private synchronized void locked(Operation operation) throws IOException {
    if (batch.isPresent()) {
      operation.run(batch.get());
      return;
    }
    try (Held held = Held.await(project, folder.name())) {
      operation.run(held);
    } catch (BermException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  private void replace(FilePath file, Maker maker) throws IOException {
    FilePath draft = folder.child("draft");
    ExactFiles.remove(draft);
    maker.make(draft);
    Entries.replace(draft, file);
  }

  /** A copy tells a conflict by content, and spares rewriting the list of stamps for each file. */
  private void keepBase(FilePath path) throws IOException {
    FilePath copy = baseline().copyOf(path);
    ExactFiles.makeFolders(copy.parent());
    ExactFiles.remove(copy);
    Optional<Stat> host = Stat.of(path).filter(stat -> stat.kind() != Stat.Kind.FOLDER);
    if (host.isPresent()) {
      try {
        replace(copy, draft -> Contents.copy(path, draft, host.get().mode() & 0777));
      } catch (Errno unreadable) {
        Baseline baseline = new Baseline(folder);
        baseline.set(path, Stamp.of(host));
        baseline.save();
      }
    }
  }

  /** Forgets the stamp that an apply, a discard or an undo left for a path. */
  private void reopen(FilePath path) {
    if (baseline().knows(path)) {
      Baseline baseline = new Baseline(folder);
      baseline.unset(path);
      baseline.save();
    }
  }

  /** Clears the way of whatever was held as a file there, and of a folder at its end. */
  private void makeWayTo(FilePath path) throws IOException {
    FilePath at = FilePath.ROOT;
    int mode = 0755;
    ExactFiles.makeFolders(layer.upper());
    for (String name : path.parent().names()) {
      at = at.child(name);
      if (Stat.is(at, Stat.Kind.FOLDER)) {
        mode = Stat.of(at).map(Stat::mode).orElse(mode) & 0775;
      }
      if (!Stat.is(layer.held(at), Stat.Kind.FOLDER)) {
        ExactFiles.remove(layer.held(at));
        Entries.makeFolder(layer.held(at));
        Entries.setMode(layer.held(at), mode | 0700);
      }
    }
    if (Stat.is(layer.held(path), Stat.Kind.FOLDER)) {
      Entries.removeTree(layer.held(path));
    }
  }

  private void remove(FilePath path) throws IOException {
    if (entry(path).isPresent()) {
      ExactFiles.remove(layer.held(path));
      ExactFiles.remove(baseline().copyOf(path));
    }
  }

  /** The layer's file, link or whiteout at a path. A held link on the way is not followed. */
  private Optional<Stat> entry(FilePath path) {
    return Stat.of(layer.held(path))
        .filter(stat -> stat.kind() != Stat.Kind.FOLDER && layer.nearest(path).equals(path));
  }

  private List<FilePath> heldBeneath(FilePath top) {
    List<FilePath> paths = new ArrayList<>();
    for (ExactFiles.Entry entry : ExactFiles.listIfPossible(layer.held(top))) {
      FilePath path = top.child(entry.name());
      if (entry.kind() == Stat.Kind.FOLDER) {
        paths.addAll(heldBeneath(path));
      } else if (!baseline().isClosed(path)) {
        paths.add(path);
      }
    }
    return paths;
  }

  /** For reading only. It is parsed again once a command has changed it. */
  private Baseline baseline() {
    Optional<Stat> file = Stat.of(Baseline.file(folder));
    Cached current =
        cached
            .filter(known -> known.file().equals(file))
            .orElseGet(() -> new Cached(file, new Baseline(folder)));
    cached = Optional.of(current);
    return current.baseline();
  }
}
