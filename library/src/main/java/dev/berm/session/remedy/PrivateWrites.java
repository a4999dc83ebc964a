package dev.berm.session.remedy;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.audit.RunLog;
import dev.berm.config.PolicyKey;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.ShownNotices;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Tells the user of what a run wrote to its private home or /tmp, at a path where they would look
 * for it outside. What was in a tmpfs is copied beside the run's log first.
 */
public final class PrivateWrites {
  private static final List<FilePath> TEMPORARY =
      List.of(FilePath.of("/tmp"), FilePath.of("/var/tmp"));

  /** The private home lasts, so every run would otherwise search all that earlier ones left. */
  private static final int MAX_ENTRIES = 1000;

  private static final int MAX_DEPTH = 32;
  private static final long MAX_KEPT_BYTES = 256L << 20;

  /** A path as the sandbox saw it, and where Berm finds it. */
  private record Place(FilePath shown, FilePath stored, Stat stat) {}

  private final HostEnvironment host;
  private final FilePath project;
  private final Project owner;
  private final Plan plan;
  private final AuditLog log;
  private final long startNanos;
  private final Set<FilePath> mountPoints = new HashSet<>();
  private final List<String> lines = new ArrayList<>();
  private final Map<String, List<String>> table = new HashMap<>();
  private int entriesLeft;
  private long bytesLeft = MAX_KEPT_BYTES;

  /** Make this before a command starts. */
  public PrivateWrites(HostEnvironment host, Project project, Plan plan, AuditLog log) {
    this.host = host;
    this.project = project.root();
    this.owner = project;
    this.plan = plan;
    this.log = log;
    this.startNanos = (System.currentTimeMillis() - 10) * 1_000_000; // files get a coarse clock
  }

  /** Call this when nothing runs inside any more, and the mounts are still there. */
  public void report(Plan last, Optional<LiveMounts> mounts, Diagnostics diagnostics) {
    if (owner.isHosted() || owner.scratch().isPresent()) {
      return; // nobody looks for what a trial of berm learn wrote
    }
    plan.mounts().forEach(mount -> mountPoints.add(mount.path()));
    for (Mount mount : last.mounts()) {
      // What a live grant has covered in the private home is still there, and worth telling.
      if (mount.parent().filter(above -> above.kind() == Mount.Kind.TEMPORARY).isPresent()) {
        mountPoints.add(mount.path());
      }
    }
    Optional<Place> home =
        Stat.of(plan.privateHome()).map(stat -> new Place(host.home(), plan.privateHome(), stat));
    for (Place place : home.isEmpty() ? List.<Place>of() : search(home.get(), false)) {
      tell(
          place,
          "private home, not to yours; it is at " + host.abbreviate(place.stored),
          place.stored);
    }
    for (Mount mount : plan.mounts()) {
      if (mount.kind() == Mount.Kind.TEMPORARY
          && TEMPORARY.contains(mount.path())
          && mounts.isPresent()) {
        try (Fd tmpfs = mounts.get().open(mount.path())) {
          FilePath stored = FilePath.of("/proc/self/fd/" + tmpfs.number());
          Place top = new Place(mount.path(), stored, Stat.of(tmpfs));
          // A live grant may have put the user's own folder there.
          if (Stat.of(top.shown).filter(stat -> stat.device() == top.stat.device()).isEmpty()) {
            search(top, true).forEach(place -> keep(place, top.shown));
          }
        } catch (IOException _) {
          // The mount helper has ended, and the tmpfs with it.
        }
      }
    }
    diagnostics.reportFirst(
        ShownNotices.unseen(owner, "private writes", lines),
        "such paths; see: berm log --kind private");
  }

  private List<Place> search(Place top, boolean temporary) {
    List<Place> found = new ArrayList<>();
    entriesLeft = MAX_ENTRIES;
    for (Place place : children(top)) {
      entriesLeft = MAX_ENTRIES;
      if (temporary || !isListed("home", place)) {
        visit(place, temporary, found, 0);
      } else {
        visitOnTheWay(place, found);
      }
    }
    return found;
  }

  /** Only what lies beside the project counts, if that is beneath ~/go or a dotted folder. */
  private void visitOnTheWay(Place folder, List<Place> found) {
    for (Place child : project.within(folder.shown) ? children(folder) : List.<Place>of()) {
      if (folder.shown.equals(project.parent())) {
        visit(child, false, found, 0);
      } else {
        visitOnTheWay(child, found);
      }
    }
  }

  private void visit(Place place, boolean temporary, List<Place> found, int depth) {
    String name = place.shown.name();
    if (name.startsWith(".") || depth > MAX_DEPTH) {
      visitOnTheWay(place, found);
    } else if (project.within(place.shown)) {
      for (Place child : children(place)) {
        entriesLeft = MAX_ENTRIES;
        visit(child, temporary && !place.shown.equals(project.parent()), found, depth + 1);
      }
    } else if (temporary ? isForPerson(place) : !Stat.isFolder(place.shown)) {
      newPart(place, depth).ifPresent(found::add);
    } else if (!temporary || !(isListed("temporary", place) || isGenerated(name))) {
      children(place).forEach(child -> visit(child, temporary, found, depth + 1));
    }
  }

  /** A linked work tree counts under any name, since the user's repository now lists it. */
  private boolean isForPerson(Place place) {
    String name = place.shown.name();
    if (place.stat.isFolder()) {
      Optional<Stat> git = Stat.of(place.stored.child(".git"));
      return git.isPresent() && (git.get().isFile() || !isGenerated(name));
    }
    int dot = name.lastIndexOf('.');
    return dot > 0 && listed("document").contains(name.substring(dot + 1)) && !isGenerated(name);
  }

  /** The deepest path that holds all that is new in a file or folder. Empty files do not count. */
  private Optional<Place> newPart(Place place, int depth) {
    if (!place.stat.isFolder()) {
      boolean written = place.stat.isFile() && place.stat.size() > 0;
      return Optional.of(place).filter(_ -> written && place.stat.changed() >= startNanos);
    }
    Optional<Place> part = Optional.empty();
    for (Place child : depth > MAX_DEPTH ? List.<Place>of() : children(place)) {
      Optional<Place> next = newPart(child, depth + 1);
      if (next.isPresent() && (part.isPresent() || child.shown.name().startsWith("."))) {
        return Optional.of(place);
      }
      part = next.isPresent() ? next : part;
    }
    return part;
  }

  /** Leaves out what is mounted there: the project, the grants, and the agents' folders. */
  private List<Place> children(Place folder) {
    List<Place> children = new ArrayList<>();
    if (!folder.stat.isFolder() || entriesLeft <= 0) {
      return children;
    }
    FilePath shown = folder.shown;
    FilePath stored = folder.stored;
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(stored.nio())) {
      for (Path entry : entries) {
        String name = FilePath.of(entry).name();
        Stat stat = Stat.of(stored.child(name)).orElse(null);
        if (stat != null
            && !mountPoints.contains(shown.child(name))
            && folder.stat.device() == stat.device()) {
          children.add(new Place(shown.child(name), stored.child(name), stat));
        }
        if (children.size() == MAX_ENTRIES) {
          break;
        }
      }
    } catch (IOException | DirectoryIteratorException _) {
      // The sandbox has closed the folder, or another run has removed it.
    }
    entriesLeft -= children.size();
    children.sort((one, other) -> one.shown.compareTo(other.shown));
    return children;
  }

  private List<String> listed(String kind) {
    if (table.isEmpty()) {
      for (DataFile.Row row : DataFile.rows(PrivateWrites.class, "private.txt")) {
        table.computeIfAbsent(row.word(0), _ -> new ArrayList<>()).addAll(row.from(1));
      }
    }
    return table.getOrDefault(kind, List.of());
  }

  private boolean isListed(String kind, Place place) {
    String name = place.shown.name();
    for (String tool :
        place.stat.isFolder() && !name.startsWith(".") ? listed(kind) : List.<String>of()) {
      if (tool.endsWith("*") ? name.startsWith(tool.replace("*", "")) : name.equals(tool)) {
        return true;
      }
    }
    return false;
  }

  /**
   * Whether a name has a part such as mkstemp makes: six or more characters, and no word or date.
   */
  private static boolean isGenerated(String name) {
    for (String part : name.split("[^A-Za-z0-9]", -1)) {
      if (part.length() >= 6 && !part.matches("[A-Z]?[a-z]+\\d{0,2}|[A-Z]+|20\\d{6}")) {
        return true;
      }
    }
    return name.startsWith("tmp");
  }

  private void keep(Place place, FilePath top) {
    FilePath copy = RunLog.of(host, log.id()).file().parent().resolve("private" + place.shown);
    String where = "private " + top + ", which has ended; ";
    try {
      NoFollowFiles.makeFolders(copy.parent());
      entriesLeft = Integer.MAX_VALUE;
      copy(place, copy, 0);
      tell(place, where + "a copy is at " + host.abbreviate(copy), copy);
    } catch (IOException e) {
      tell(
          place,
          where
              + "its copy at "
              + host.abbreviate(copy)
              + " is not whole: "
              + BermException.reason(e),
          copy);
    }
  }

  private void copy(Place place, FilePath to, int depth) throws IOException {
    bytesLeft -= place.stat.size() + 4096;
    if (bytesLeft < 0 || depth > MAX_DEPTH) {
      throw new IOException("it is too large");
    }
    if (place.stat.isFolder()) {
      NoFollowDirs.makeFolder(to);
      List<Place> children = children(place);
      for (Place child : children) {
        if (!child.shown.name().equals("node_modules")) {
          copy(child, to.child(child.shown.name()), depth + 1);
        }
      }
      if (children.size() == MAX_ENTRIES) {
        throw new IOException("a folder has too many files");
      }
    } else if (place.stat.isFile() || place.stat.kind() == Stat.Kind.LINK) {
      Files.copy(place.stored.nio(), to.nio(), LinkOption.NOFOLLOW_LINKS);
    }
  }

  private void tell(Place place, String where, FilePath stored) {
    log.recordRepeatable("private", Json.object("path", place.shown, "stored", stored));
    FilePath folder = place.shown.parent();
    boolean grantable =
        Stat.isFolder(folder) && !host.home().within(folder) && !TEMPORARY.contains(folder);
    String remedy =
        grantable
            ? "pass " + PolicyKey.WRITE.remedy(folder.toString()).brief()
            : "make a folder for it, and grant that with --write";
    lines.add(
        host.abbreviate(place.shown)
            + " went to the sandbox's "
            + where
            + "; to write outside, "
            + remedy);
  }
}
