package dev.berm.backend.landlock;

import dev.berm.BermException;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.unmounted.InPlaceLayout;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.SettingSource;
import dev.berm.os.Ellipsis;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;

/**
 * A plan as Landlock's rules, which only ever grant. A readable folder with something hidden in it
 * is granted entry by entry. A writable one cannot be, or no file could be made in it.
 */
final class LandlockRules {
  private static final int MAX_NAMED = 5;

  final List<FilePath> listable = new ArrayList<>();
  final List<FilePath> readable = new ArrayList<>();
  final List<FilePath> writable = new ArrayList<>();
  final List<FilePath> sockets = new ArrayList<>();

  /** The plan without the rules that Landlock cannot enforce. */
  final Plan plan;

  private final Set<String> unenforced = new LinkedHashSet<>();
  private final EnforcementReport report;

  LandlockRules(InPlaceLayout files, EnforcementReport report) {
    this.report = report;
    Plan wanted = files.plan();
    List<Mount> enforced = new ArrayList<>();
    for (Mount mount : wanted.mounts()) {
      if (!isBeneathWritable(mount, true)) {
        enforced.add(mount);
        if (mount.kind().isWritable()) {
          writable.add(mount.path());
        }
      }
    }
    for (Mount denial : files.absentDenials()) {
      isBeneathWritable(denial, false);
    }
    for (Mount mount : enforced) {
      if (mount.kind() == Mount.Kind.READ || mount.kind() == Mount.Kind.OWN_FILE) {
        grantAround(mount.path(), hiddenIn(mount, enforced));
      } else if (mount.kind() == Mount.Kind.SOCKET) {
        sockets.add(mount.path());
      }
    }
    if (!enforced.getFirst().path().isRoot()) {
      enforced.addFirst(Mount.own(Mount.Kind.HIDE, FilePath.ROOT, "", "everything else is closed"));
    }
    if (!unenforced.isEmpty()) {
      report.warn(
          "Landlock cannot deny reading beneath a writable folder, so this is not enforced there: "
              + Ellipsis.join(List.copyOf(unenforced), MAX_NAMED));
    }
    plan = wanted.withMounts(enforced, Map.of());
  }

  /**
   * Landlock cannot hide a path beneath a writable folder. For credentials and mandatory rules that
   * stops the run, and for other rules it is a warning.
   */
  private boolean isBeneathWritable(Mount mount, boolean exists) {
    FilePath top = null;
    for (FilePath folder : writable) {
      top = mount.path().within(folder) ? folder : top;
    }
    if (top == null || mount.kind() != Mount.Kind.HIDE) {
      return top != null; // the write gate enforces a protected path
    }
    SettingSource source = mount.rule().layer();
    if (source == SettingSource.MANDATORY
        || (exists && mount.rule().text().startsWith("credentials"))) {
      throw new BermException(
          "the landlock backend cannot hide %s beneath the writable %s, as this rule demands: %s; grant less, or choose another backend"
              .formatted(mount.path(), top, mount.rule()));
    }
    if (source != SettingSource.BUILT_IN) {
      unenforced.add(mount.rule().toString());
    } else if (exists) {
      unenforced.add("hiding " + mount.path());
    }
    return true;
  }

  private static NavigableSet<FilePath> hiddenIn(Mount grant, List<Mount> mounts) {
    NavigableSet<FilePath> hidden = new TreeSet<>();
    for (Mount mount : mounts) {
      if (mount.kind() == Mount.Kind.HIDE && mount.path().within(grant.path())) {
        hidden.add(mount.path());
      }
    }
    return hidden;
  }

  private void grantAround(FilePath path, NavigableSet<FilePath> hidden) {
    FilePath next = hidden.ceiling(path);
    if (next == null || !next.within(path)) {
      readable.add(path);
    } else if (!next.equals(path)) {
      // The right to list would pass down to a hidden folder.
      boolean mayList = true;
      for (; next != null && next.within(path); next = hidden.higher(next)) {
        mayList &= !Stat.isFolder(next);
      }
      if (mayList) {
        listable.add(path);
      } else {
        report.note(path + " holds a hidden folder, so its entries can be read but not listed");
      }
      for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(path)) {
        FilePath child = path.child(entry.name());
        if ((entry.kind() == Stat.Kind.FILE || entry.kind() == Stat.Kind.FOLDER)
            && !Plan.isProcOrDev(child)) {
          grantAround(child, hidden);
        }
      }
    }
  }
}
