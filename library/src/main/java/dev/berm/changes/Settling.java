package dev.berm.changes;

import dev.berm.git.GitObjects;
import dev.berm.sys.Contents;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Flush;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * Brings the layers into a plain form after a run, and notes for each changed path what the host
 * had there. If it is interrupted, it can be done again.
 */
final class Settling {
  private static final long LARGE = 64 << 20;

  /** The largest file that is kept for a merge. */
  static final int MAX_BASE = 2 << 20;

  /** The kernel takes no longer path. */
  private static final int MAX_PATH = 3800;

  private final Held held;
  private final Baseline baseline;
  private final Modes modes;
  private final Inventory inventory;

  /** The paths of the baseline that no layer has been found to change. */
  private final Set<FilePath> unseen;

  private final Map<FilePath, Long> copied = new TreeMap<>();
  private final List<FilePath> lostBases = new ArrayList<>();

  private Settling(Held held) throws IOException {
    this.held = held;
    this.baseline = new Baseline(held.folder());
    this.unseen = baseline.paths();
    this.modes = new Modes(held.folder());
    this.inventory = Inventory.read(inventoryFile(held), held.start(), this::isTouched);
  }

  /** Holds what was noted as the run started. */
  static FilePath launchFolder(Held held) {
    return held.folder().child("launch");
  }

  static FilePath inventoryFile(Held held) {
    return launchFolder(held).child("inventory");
  }

  static boolean isTooDeep(FilePath held) {
    return held.toString().length() > MAX_PATH / 4
        && OsText.encode(held.toString()).length > MAX_PATH;
  }

  /** Returns the large files that were copied up, with their sizes. */
  static Map<FilePath, Long> settle(Held held) throws IOException {
    GitLifting.run(held);
    Settling settling = new Settling(held);
    Baseline baseline = settling.baseline;
    ExactFiles.makeFolders(baseline.copyOf(FilePath.ROOT).parent());
    for (Layer layer : held.layers()) {
      Optional<Stat> upper = Stat.of(layer.upper());
      if (upper.isPresent()) {
        settling.modes.open(layer.upper(), upper.get());
        settling.visit(layer.root(), layer.held(layer.root()), !layer.swept());
      }
    }
    for (FilePath path : settling.unseen) {
      baseline.forget(path);
    }
    if (!settling.lostBases.isEmpty()) {
      GitBases.recover(held, baseline, settling.lostBases);
    }
    if (held.isCopy()) {
      baseline.save();
      held.save(0);
    } else {
      Flush flush = new Flush();
      if (held.layers().stream()
              .anyMatch(layer -> !ExactFiles.listIfPossible(layer.upper()).isEmpty())
          || HeldHome.note(held).isPresent()) {
        flush.addAllAround(held.folder()); // the overlay was volatile, and has flushed nothing
      }
      baseline.save(flush);
      held.saveSettled(flush);
    }
    Entries.removeTree(launchFolder(held));
    return settling.copied;
  }

  /** Whether the layer has the folder, or something that replaces or covers it. */
  private boolean isTouched(FilePath folder) {
    Optional<Layer> layer = held.layerOf(folder);
    for (FilePath at = folder;
        layer.isPresent() && at.within(layer.get().top());
        at = at.parent()) {
      FilePath upper = layer.get().held(at);
      Optional<Stat> stat = Stat.of(upper);
      if (stat.isPresent()) {
        return at.equals(folder)
            || stat.get().kind() != Stat.Kind.FOLDER
            || Entries.isOpaque(upper);
      }
    }
    return false;
  }

  private void visit(FilePath path, FilePath upper, boolean mayBeOnHost) throws IOException {
    Optional<Stat> found = Stat.of(upper);
    if (found.isEmpty() || isTooDeep(upper)) {
      return;
    }
    Stat own = found.get();
    modes.open(upper, own);
    Optional<Stat> host = mayBeOnHost ? Stat.of(path) : Optional.empty();
    boolean hostHasFolder = host.isPresent() && host.get().kind() == Stat.Kind.FOLDER;
    if (own.kind() == Stat.Kind.FILE && host.isPresent() && !baseline.knows(path)) {
      if (host.get().size() >= LARGE) {
        copied.put(path, host.get().size());
      }
      if (host.get().kind() == Stat.Kind.FILE
          && !isLooseObject(path)
          && host.get().size() == own.size()
          && (host.get().mode() & 0777) == modes.of(upper, own)
          && Contents.equal(upper, path)) {
        ExactFiles.remove(upper);
        return;
      }
    }
    if (own.kind() == Stat.Kind.DEVICE && host.isEmpty()) {
      ExactFiles.remove(upper); // both sides deleted it
      return;
    }
    note(path, host, own.kind() != Stat.Kind.DEVICE && !isLooseObject(path));
    if (own.kind() == Stat.Kind.FOLDER) {
      LayerPacking.packIfMany(held, path, upper);
      if (Entries.isOpaque(upper)) {
        uncover(path, upper, hostHasFolder);
      }
      for (ExactFiles.Entry entry : ExactFiles.list(upper)) {
        visit(path.child(entry.name()), upper.child(entry.name()), hostHasFolder);
      }
    } else if (hostHasFolder) {
      noteDeleted(path);
    }
  }

  /** Git touches an object that it needs and finds there. The host may yet prune its own copy. */
  private static boolean isLooseObject(FilePath path) {
    FilePath folder = path.parent();
    return folder.parent().name().equals(ObjectChanges.FOLDER)
        && GitObjects.isId(folder.name() + path.name());
  }

  /** Turns "nothing of the host's shows here" into one deletion for each name. */
  private void uncover(FilePath folder, FilePath upper, boolean onHost) throws IOException {
    for (ExactFiles.Entry entry :
        onHost ? ExactFiles.listIfPossible(folder) : List.<ExactFiles.Entry>of()) {
      FilePath own = upper.child(entry.name());
      Optional<Stat> stat = Stat.of(own);
      if (stat.isEmpty() && !inventory.lacked(folder.child(entry.name()))) {
        Entries.makeWhiteout(own);
      } else if (stat.isPresent() && stat.get().kind() == Stat.Kind.FOLDER) {
        modes.open(own, stat.get());
        Entries.setOpaque(own, true);
      }
    }
    Entries.setOpaque(upper, false);
  }

  private void noteDeleted(FilePath folder) throws IOException {
    for (ExactFiles.Entry entry : ExactFiles.listIfPossible(folder)) {
      FilePath path = folder.child(entry.name());
      note(path, Stat.of(path), false);
      if (entry.kind() == Stat.Kind.FOLDER) {
        noteDeleted(path);
      }
    }
  }

  private void note(FilePath path, Optional<Stat> host, boolean keepBase) throws IOException {
    unseen.remove(path);
    if (baseline.knows(path)) {
      return;
    }
    String stamp = inventory.stampAtStart(path, host);
    baseline.set(path, stamp);
    if (!keepBase || host.isEmpty() || host.get().kind() != Stat.Kind.FILE) {
      return;
    }
    FilePath base = baseline.copyOf(path);
    FilePath fromLaunch = launchFolder(held).child(base.name());
    boolean unchanged = stamp.equals(Stamp.of(host));
    ExactFiles.remove(base);
    if (Stat.exists(fromLaunch)) {
      Entries.hardLink(fromLaunch, base);
    } else if (unchanged && host.get().size() <= MAX_BASE && (host.get().mode() & 0400) != 0) {
      Contents.copy(path, base, host.get().mode() & 0777);
    } else if (stamp.equals(Stamp.CHANGED)) {
      lostBases.add(path);
    }
  }
}
