package dev.berm.workspace.apply;

import dev.berm.BermException;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.workspace.overlay.ChangeSelection;
import dev.berm.workspace.overlay.OpenedFolders;
import dev.berm.workspace.overlay.PathChange;
import dev.berm.workspace.overlay.StatFingerprint;
import java.util.AbstractList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/**
 * The steps for some changes, and for their parent folders that are missing or read-only. Each step
 * is created on demand, since there may be millions.
 */
final class PlannedSteps extends AbstractList<ApplyStep> {
  private final List<PathChange> changes;
  private final Map<FilePath, Stat> found;
  private final NavigableMap<FilePath, ApplyStep> added = new TreeMap<>();
  private final List<ApplyStep> addedInOrder;

  /** For each step, the index of its change, or -1 minus the index of an added step. */
  private final int[] order;

  private final Map<FilePath, Optional<Stat>> folders = new HashMap<>();
  private final OpenedFolders opened = new OpenedFolders();

  /** Stops if the host has changed one of the paths since it was compared. */
  PlannedSteps(List<PathChange> given, Map<FilePath, Stat> found) {
    this.changes = sorted(given);
    this.found = found;
    try (opened) {
      FilePath previous = FilePath.ROOT;
      for (PathChange change : changes) {
        FilePath parent = change.path().parent();
        if (!parent.equals(previous)) {
          workIn(parent);
          previous = parent;
        }
        check(change.path());
      }

    } catch (Errno e) {
      throw new BermException("look into a closed folder", e, "open it with chmod");
    }
    folders.clear();
    this.addedInOrder = List.copyOf(added.values());
    this.order = new int[changes.size() + added.size()];
    for (int i = 0, change = 0, extra = 0; i < order.length; i++) {
      boolean first =
          extra < added.size()
              && (change == changes.size()
                  || addedInOrder.get(extra).path().compareTo(changes.get(change).path()) < 0);
      order[i] = first ? -1 - extra++ : change++;
    }
  }

  private static List<PathChange> sorted(List<PathChange> changes) {
    FilePath previous = FilePath.ROOT;
    for (PathChange change : changes) {
      if (previous.compareTo(change.path()) > 0) {
        return changes.stream().sorted(PathChange.BY_PATH).toList();
      }
      previous = change.path();
    }
    return changes;
  }

  private void check(FilePath path) {
    Optional<Stat> then = Optional.ofNullable(found.get(path));
    Optional<Stat> now = then.flatMap(_ -> Stat.of(path));
    if (now.isPresent()
        && !now.equals(then)
        && !StatFingerprint.of(then).equals(StatFingerprint.of(now))) {
      throw Transaction.changedMeanwhile(path);
    }
  }

  /** Adds a step that makes a folder writable, if it is not. */
  private void workIn(FilePath folder) throws Errno {
    Optional<Stat> stat = look(folder);
    if (stat.isPresent() && lacks(stat.get(), 0700) && !isChanged(folder)) {
      added.putIfAbsent(folder, ApplyStep.opening(folder, stat.get().mode()));
    }
  }

  /** What the host has at a folder's path. One without search permission is opened meanwhile. */
  private Optional<Stat> look(FilePath folder) throws Errno {
    if (folders.containsKey(folder)) {
      return folders.getOrDefault(folder, Optional.empty());
    }
    boolean reachable = folder.isRoot() || look(folder.parent()).filter(Stat::isFolder).isPresent();
    Optional<Stat> stat = reachable ? Stat.of(folder) : Optional.empty();
    folders.put(folder, stat);
    if (stat.isEmpty() && !isChanged(folder)) {
      added.put(folder, ApplyStep.making(folder));
      workIn(folder.parent());
    } else if (stat.isPresent() && lacks(stat.get(), 0100)) {
      workIn(folder);
      opened.open(folder, stat.get().mode(), 0100);
    }
    return stat;
  }

  private static boolean lacks(Stat folder, int rights) {
    return folder.isFolder()
        && (folder.mode() & rights) != rights
        && folder.owner() == CurrentProcess.uid();
  }

  private boolean isChanged(FilePath path) {
    return ChangeSelection.has(changes, path);
  }

  @Override
  public int size() {
    return order.length;
  }

  @Override
  public ApplyStep get(int index) {
    if (order[index] < 0) {
      return addedInOrder.get(-1 - order[index]);
    }
    PathChange change = changes.get(order[index]);
    return ApplyStep.of(change, Optional.ofNullable(found.get(change.path())));
  }
}
