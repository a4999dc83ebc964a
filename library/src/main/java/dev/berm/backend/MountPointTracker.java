package dev.berm.backend;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.os.NoFollowDirs;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * The empty files and folders that a private home, and the agents' folders, need as mount points.
 * One that outlived its grant would pass for the host's file, so each is noted, and removed by a
 * later run that has no use for it. That run must be the project's only one: removing a mount point
 * detaches the mount in every other sandbox.
 */
public final class MountPointTracker implements AutoCloseable {
  private static final int MAX_NOTE = 16 << 20;

  private @Nullable Fd lock;

  /** Call this before the first mount, and after a running sandbox has lost some. */
  public void prepare(Plan plan) {
    update(plan, true);
  }

  /** Call this before a running sandbox gets further mounts. */
  void add(Plan plan) {
    update(plan, false);
  }

  private void update(Plan plan, boolean sweeps) {
    FilePath home = plan.privateHome();
    FilePath notes = home.parent().child("placeholders.v1");
    NavigableSet<FilePath> needed = neededBy(plan);
    try {
      NoFollowFiles.makeFolders(notes);
      Fd folder = lock != null ? lock : NoFollowFiles.open(notes);
      lock = folder;
      if (sweeps && folder.tryLock()) {
        sweep(notes, home, needed);
      }
      folder.lockShared();
      List<FilePath> absent = new ArrayList<>(needed);
      absent.removeIf(Stat::exists);
      note(notes, home, absent);
    } catch (IOException e) {
      throw new BermException(
          "note the mount points in " + notes, e, "make room there, or set XDG_STATE_HOME");
    }
  }

  private static NavigableSet<FilePath> neededBy(Plan plan) {
    NavigableSet<FilePath> needed = new TreeSet<>();
    for (Mount mount : plan.mounts()) {
      Mount above = mount.parent().orElse(null);
      if (above != null && above.kind() == Mount.Kind.PRIVATE) {
        FilePath top = FilePath.of(above.source());
        FilePath point = top.resolve(mount.path().relativeTo(above.path()));
        for (; !point.equals(top); point = point.parent()) {
          needed.add(point);
        }
      }
    }
    return needed;
  }

  private static void sweep(FilePath notes, FilePath home, Set<FilePath> needed)
      throws IOException {
    List<NoFollowFiles.Entry> files = NoFollowFiles.list(notes);
    NavigableSet<FilePath> noted = new TreeSet<>();
    for (NoFollowFiles.Entry file : files) {
      byte[] content = NoFollowFiles.readOrEmpty(notes.child(file.name()), MAX_NOTE);
      for (String name : OsText.words(content)) {
        noted.add(home.resolve(name));
      }
    }
    if (files.size() <= 1 && needed.containsAll(noted)) {
      return;
    }
    List<FilePath> kept = new ArrayList<>();
    for (FilePath point : noted.descendingSet()) {
      if (needed.contains(point)) {
        kept.add(point);
      } else {
        removeIfEmpty(point);
      }
    }
    note(notes, home, kept);
    for (NoFollowFiles.Entry file : files) {
      NoFollowDirs.remove(notes.child(file.name()));
    }
  }

  private static void removeIfEmpty(FilePath point) {
    Optional<Stat> stat = Stat.of(point);
    try {
      if (stat.isEmpty()) {
        return;
      }
      if (stat.get().isFolder()) {
        NoFollowDirs.removeFolder(point);
      } else if (stat.get().kind() == Stat.Kind.LINK || stat.get().size() == 0) {
        NoFollowDirs.remove(point);
      }
    } catch (Errno _) {
      // A sandbox has filled it or closed the way to it, so it is that sandbox's own by now.
    }
  }

  /** Each note is a new file, since other runs may be writing theirs. */
  private static void note(FilePath notes, FilePath home, List<FilePath> points) throws Errno {
    if (points.isEmpty()) {
      return;
    }
    StringBuilder names = new StringBuilder();
    for (FilePath point : points) {
      names.append(point.shownFrom(home)).append('\0');
    }
    String name = Long.toHexString(ThreadLocalRandom.current().nextLong());
    NoFollowDirs.makeFile(notes.child(name), OsText.encode(names.toString()));
  }

  @Override
  public void close() {
    if (lock != null) {
      lock.close();
    }
  }
}
