package dev.berm.backend;

import dev.berm.core.linux.Landlock;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.SettingSource;
import dev.berm.git.filter.GitNames;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** What the write gate needs to tell ordinary paths by itself. gate/table.h explains the rows. */
public final class GateTable {

  /** How the names of Berm's unfinished files begin. */
  public static final String DRAFT = ".berm-";

  /** How a folder of old versions is named where the state folder is on another file system. */
  public static final String SAVED = DRAFT + "old-";

  private static final FilePath DEVICES = FilePath.of("/dev");

  private final List<Object> words = new ArrayList<>();
  private final List<FilePath> gated = new ArrayList<>();
  private final boolean ownDevices;
  private boolean makesCalls;

  /** With {@code ownDevices}, /dev and /proc are the sandbox's own. */
  public GateTable(SandboxSpec.FileAccess files, Plan plan, boolean ownDevices) {
    this(files, plan, ownDevices, false);
  }

  private GateTable(SandboxSpec.FileAccess files, Plan plan, boolean ownDevices, boolean live) {
    this.ownDevices = ownDevices;

    for (Mount mount : plan.mounts()) {
      if (mount.kind() == Mount.Kind.WRITE && plan.overlayRoots().isGated(mount.path())) {
        gated.add(mount.path());
      }
    }
    for (Mount mount : plan.mounts()) {
      if (mount.kind().isWritable()) {
        FilePath root = mount.path();
        boolean plain =
            enclosesGated(root)
                || (live && mayEncloseLiveGrant(mount))
                || (ownDevices && enclosesReadGrant(mount, plan));
        makesCalls |= plain;
        add(gated.contains(root) ? "gated" : plain ? "plain" : "free", root);
      }
    }
    String kind = ownDevices ? "free" : "device";
    add(kind, "/proc");
    if (enclosesGated(DEVICES)) {
      addAll(kind, Landlock.DEVICES);
      add(kind, "/dev/pts");
    } else {
      add(kind, DEVICES);
    }
    if (!gated.isEmpty()) {
      addNames(files);
    }
  }

  /** For a sandbox whose root is an image that it may write. */
  public static GateTable inImage(SandboxSpec.FileAccess files, Plan plan) {
    GateTable table = new GateTable(files, plan, true);
    table.add("plain", FilePath.ROOT);
    return table;
  }

  /**
   * For a sandbox whose grants may change while it runs.
   *
   * @param revoked mounts that were gated, and that stay writable while a file in them is open for
   *     that
   */
  public static GateTable forLiveGrants(
      SandboxSpec.FileAccess files, Plan plan, List<FilePath> revoked) {
    GateTable table = new GateTable(files, plan, true, true);
    table.add("read-only", MountEditor.CLOSED);
    revoked.forEach(path -> table.add("read-only", path));
    for (Mount mount : plan.mounts()) {
      // By renaming a folder above a grant, the sandbox would take it out of Berm's reach.
      Optional<Mount> parent = mount.parent();
      if (isUsersReadGrant(mount)
          && parent.isPresent()
          && !parent.get().kind().showsHost()
          && !parent.get().path().equals(mount.path().parent())) {
        table.add("read-only", mount.path());
      }
    }
    return table;
  }

  /** Landlock's right to write such a folder would reach each grant that is later mounted in it. */
  private boolean mayEncloseLiveGrant(Mount folder) {
    return !gated.isEmpty() && !folder.kind().showsHost() && !folder.path().within(DEVICES);
  }

  private static boolean isUsersReadGrant(Mount mount) {
    return mount.kind() == Mount.Kind.READ
        && mount.rule().layer().compareTo(SettingSource.PROFILE) > 0;
  }

  private boolean enclosesGated(FilePath folder) {
    for (FilePath root : gated) {
      if (root.within(folder)) {
        return true;
      }
    }
    return false;
  }

  /** Landlock's right to write the folder would reach the named pipes in the grant. */
  private static boolean enclosesReadGrant(Mount folder, Plan plan) {
    if (folder.kind().showsHost()) {
      return false;
    }
    for (Mount mount : plan.mounts()) {
      if (isUsersReadGrant(mount) && mount.path().within(folder.path())) {
        return true;
      }
    }
    return false;
  }

  private void addNames(SandboxSpec.FileAccess files) {
    FileRules rules = files.rules();
    Set<String> names = new TreeSet<>();
    rules.patterns().all.forEach(entry -> names.add(entry.glob().lastPart()));
    names.add(".git");
    names.add(SAVED + "*");
    addAll("name", names);
    addAll("name", files.secretFolders());
    addAll("leaf", files.secretFiles());
    addAll("leaf", List.of("HEAD", DRAFT + "*"));
    Set<String> remotes = new TreeSet<>();
    for (FilePath remote : files.git().remotes()) {
      if (remotes.add(remote.name())) {
        add("leaf", remote.name());
      }
    }
    addAll("git", GitNames.WATCHED);
    Set<String> exempt = new TreeSet<>();
    rules.patterns().exemptFolders.forEach(glob -> exempt.add(glob.tail()));
    addAll("exempt", exempt);
    Set<FilePath> paths = new TreeSet<>(files.pinnedLinks());
    paths.addAll(files.git().folders());
    for (FilePath path : rules.pathsInGrants()) {
      if (!rules.effectiveRule(path).isGrant()) {
        paths.add(path);
      }
    }
    for (FilePath path : paths) {
      for (FilePath root : gated) {
        if (root.within(path) || (path.within(root) && !hasAnyName(path, root, names))) {
          add("path", path);
          break;
        }
      }
    }
  }

  /** Most protected paths need no row of their own, which keeps each look-up short. */
  private boolean hasAnyName(FilePath path, FilePath root, Set<String> names) {
    return names.contains(path.name())
        && !gated.contains(path)
        && !path.name().equals("worktrees")
        && !path.equals(root);
  }

  private void add(String kind, Object text) {
    words.add(kind);
    words.add(text);
  }

  private void addAll(String kind, Collection<String> texts) {
    for (String text : texts) {
      add(kind, text);
    }
  }

  /** Landlock lets the gate write there, which it must do for no caller. */
  void addJournal(FilePath store) {
    add("journal", store);
  }

  public List<FilePath> gatedRoots() {
    return List.copyOf(gated);
  }

  boolean hasOwnDevices() {
    return ownDevices;
  }

  /** Whether there are folders that only the gate may write. */
  public boolean makesCalls() {
    return makesCalls;
  }

  public boolean hasGatedRoots() {
    return !gated.isEmpty();
  }

  /** The rows, and some more paths and last names to ask about. */
  public List<Object> words(Collection<FilePath> more, Collection<String> leaves) {
    List<Object> all = new ArrayList<>(words);
    more.forEach(path -> all.addAll(List.of("path", path)));
    leaves.forEach(name -> all.addAll(List.of("leaf", name)));
    return all;
  }
}
