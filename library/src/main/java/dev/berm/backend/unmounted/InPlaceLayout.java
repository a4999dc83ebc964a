package dev.berm.backend.unmounted;

import dev.berm.BermException;
import dev.berm.backend.MountPointCleaner;
import dev.berm.backend.MountPointTracker;
import dev.berm.backend.SandboxSpec;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.state.Project;
import dev.berm.state.RunFolder;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/**
 * A plan for a boundary that has no mounts, where every file is at its real path. Its mounts are
 * then only a list of rules, parents first, of which the innermost holds. What would have been
 * mounted is in folders of Berm's, and variables lead there.
 */
public final class InPlaceLayout implements AutoCloseable {
  private final RunFolder folder;
  private final SocketPathAlias alias;
  private final MountPointTracker tracker = new MountPointTracker();
  private final NavigableMap<FilePath, Mount> mountsByPath = new TreeMap<>();
  private final List<Mount> absentDenials = new ArrayList<>();
  private final Plan plan;

  /** For a backend whose {@code hasMounts} is false. */
  public InPlaceLayout(SandboxSpec spec) {
    folder = new RunFolder(spec.project());
    alias = new SocketPathAlias(folder.path());
    try {
      plan = adapt(spec, spec.plan());
    } catch (IOException e) {
      close();
      throw new BermException(
          "prepare the sandbox's own files", e, "make room for them, or set XDG_STATE_HOME");
    } catch (RuntimeException e) {
      close();
      throw e;
    }
    spec.enforcement()
        .note("the private home and temporary files are where HOME and TMPDIR say; /tmp is closed");
  }

  private Plan adapt(SandboxSpec spec, Plan planned) throws IOException {
    // A separate private home, since it has links where other backends have their mount points.
    Project usual = spec.project();
    FilePath persistent = usual.persistentFolder().child("in-place");
    Project project = usual.withScratch(persistent);
    Relocation moved = new Relocation(spec, planned, project, folder.path(), alias.path());
    addFileRules(spec.files().rules());
    for (FilePath file : spec.files().git().redacted()) {
      mountsByPath.put(file, Mount.own(Mount.Kind.HIDE, file, "", "credentials are hidden"));
    }
    for (Mount mount : moved.mounts()) {
      mountsByPath.put(mount.path(), mount);
    }
    linkGrants(planned, project);

    List<Mount> mounts = new ArrayList<>();
    Deque<Mount> enclosing = new ArrayDeque<>();
    for (Mount place : mountsByPath.values()) {
      Optional<Mount> parent = enclosing(enclosing, place.path());
      mounts.add(new Mount(place.kind(), place.path(), place.source(), place.rule(), parent));
      enclosing.addFirst(mounts.getLast());
    }
    return planned
        .withFolders(usual.isHosted() ? moved.home() : planned.folder(), project.persistentFolder())
        .withMounts(mounts, planned.pins())
        .plus(List.of(), moved.variables());
  }

  /**
   * Taken from the rules, because the plan has no mount for a denial that the write gate or an
   * empty folder enforces.
   */
  private void addFileRules(FileRules rules) {
    Deque<Mount> enclosing = new ArrayDeque<>();
    for (FilePath path : rules.paths()) {
      Optional<Mount> parent = enclosing(enclosing, path);
      FileRule effective = rules.effectiveRule(path);
      Mount.Kind kind =
          effective.hides()
              ? Mount.Kind.HIDE
              : effective.effect() == FileRule.Effect.WRITE ? Mount.Kind.WRITE : Mount.Kind.READ;
      if (Plan.isProcOrDev(path)
          || kind == (parent.isEmpty() ? Mount.Kind.HIDE : parent.get().kind())) {
        continue;
      }
      RuleSource rule =
          effective.effect() == FileRule.Effect.CACHE
              ? RuleSource.builtIn("package caches are readable")
              : effective.rule();
      Mount mount = new Mount(kind, path, "", rule, parent);
      Optional<Stat> stat = Stat.of(path);
      if (stat.isPresent() && stat.get().kind() != Stat.Kind.LINK) {
        mountsByPath.put(path, mount);
        enclosing.addFirst(mount);
      } else if (!effective.isGrant()) {
        absentDenials.add(mount);
      }
    }
  }

  private static Optional<Mount> enclosing(Deque<Mount> stack, FilePath path) {
    while (!stack.isEmpty() && !path.within(stack.getFirst().path())) {
      stack.removeFirst();
    }
    return Optional.ofNullable(stack.peekFirst());
  }

  /** So that ~/.rustup, and whatever else is granted in the user's home, is found under HOME. */
  private void linkGrants(Plan planned, Project project) throws IOException {
    FilePath home = project.privateHome();
    List<Mount> links = new ArrayList<>();
    for (Mount mount : planned.mounts()) {
      Mount above = mount.parent().orElse(null);
      // An agent's folder gets a link too, since its hooks are named by paths from ~.
      boolean shown =
          mount.kind().showsHost()
              || mount.kind() == Mount.Kind.LINK
              || mount.kind() == Mount.Kind.PRIVATE;
      if (shown
          && mount.kind() != Mount.Kind.CACHE_OVERLAY
          && above != null
          && above.kind() == Mount.Kind.PRIVATE) {
        boolean inHome = above.source().equals(planned.privateHome().toString());
        String folder = inHome ? home.toString() : above.source();
        Mount parent =
            new Mount(above.kind(), above.path(), folder, above.rule(), Optional.empty());
        String target = targetOf(mount, inHome, planned);
        links.add(
            new Mount(Mount.Kind.LINK, mount.path(), target, mount.rule(), Optional.of(parent)));
      }
    }
    tracker.prepare(
        planned.withFolders(home, project.persistentFolder()).withMounts(links, Map.of()));
    for (Mount link : links) {
      MountPointCleaner.make(link, FilePath.of(link.parent().orElseThrow().source()));
    }
  }

  /** The user's own link is reused, unless it leads to an agent's folder or lies in one. */
  private static String targetOf(Mount mount, boolean inHome, Plan planned) {
    if (mount.kind() == Mount.Kind.LINK && inHome) {
      FilePath real = ResolvedPath.real(mount.path());
      return planned
          .mountHolding(real)
          .filter(there -> there.kind() == Mount.Kind.PRIVATE && there.path().equals(real))
          .map(Mount::source)
          .orElse(mount.path().toString());
    }
    return mount.kind().showsHost() ? mount.path().toString() : mount.source();
  }

  /**
   * Its mounts are of these kinds alone. READ, WRITE and HIDE are the host's files; READ beneath a
   * writable mount is a protected path. PRIVATE and TEMPORARY are writable folders of Berm's, and
   * OWN_FILE is a readable one. SOCKET may be connected to. LINK is a link that must be followed.
   */
  public Plan plan() {
    return plan;
  }

  /** Denials beneath a grant whose paths are absent or are links. They are READ or HIDE. */
  public List<Mount> absentDenials() {
    return List.copyOf(absentDenials);
  }

  /** The sandbox can write nothing in it but what the plan says. */
  public FilePath folder() {
    return folder.path();
  }

  @Override
  public void close() {
    tracker.close();
    alias.close();
    folder.close();
  }
}
