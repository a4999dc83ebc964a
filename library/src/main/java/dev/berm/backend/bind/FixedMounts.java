package dev.berm.backend.bind;

import dev.berm.BermException;
import dev.berm.backend.EnforcementReport;
import dev.berm.backend.Feature;
import dev.berm.backend.SandboxSpec;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.RuleSource;
import dev.berm.git.filter.ExecutedPaths;
import dev.berm.git.format.Repository;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Read-only mounts that protect the project in a container without a write gate. Git's folders are
 * read-only as a whole: a mount cannot protect a new name such as commondir, and a mount on config
 * is lost when the user's git replaces that file.
 */
final class FixedMounts {
  private static final RuleSource GIT =
      RuleSource.builtIn("without a write gate, git's folders are read-only");

  private FixedMounts() {}

  /** The cause says why there is no gate. */
  static Plan of(SandboxSpec spec, Plan gated, String cause) {
    SandboxSpec.FileAccess files = spec.files();
    Map<FilePath, RuleSource> protections = new TreeMap<>();
    for (FilePath path : files.rules().pathsInGrants()) {
      FileRule effective = files.rules().effectiveRule(path);
      if (effective.isDefaultProtection()) {
        protections.put(path, effective.rule());
      }
    }
    files.git().folders().forEach(folder -> protections.put(folder, GIT));
    Plan plan = gated;
    for (Map.Entry<FilePath, RuleSource> entry : protections.entrySet()) {
      FilePath path = entry.getKey();
      if (isWritable(plan, path) && Stat.exists(path) && !Stat.is(path, Stat.Kind.LINK)) {
        plan = with(plan, new Mount(Mount.Kind.READ, path, "", entry.getValue(), Optional.empty()));
      }
    }
    for (Repository repository : files.git().repositories()) {
      for (ResolvedPath executed : ExecutedPaths.of(spec.host(), repository)) {
        if (isWritable(plan, executed.real()) && !Stat.exists(executed.real())) {
          throw new BermException(
              "%s, and so could make %s, which your git would obey; make that path yourself, or choose another runtime or backend"
                  .formatted(lack(cause), executed.real()));
        }
      }
    }
    return pinned(plan, files.pinnedLinks());
  }

  static void report(EnforcementReport enforcement, String cause) {
    String sharing = "git's folders are read-only, so commit outside";
    String protection =
        "a protected file is read-only if it exists at launch, until you save it, and a new one or a new repository is not guarded";
    enforcement.gap(Feature.SHARING, lack(cause) + ": " + sharing);
    enforcement.gap(Feature.PROTECT, protection);
    enforcement.inform(lack(cause) + ": " + sharing);
    enforcement.warn(protection);
  }

  private static String lack(String cause) {
    return "the container has no write gate, since " + cause;
  }

  private static boolean isWritable(Plan plan, FilePath path) {
    return plan.mountHolding(path).filter(mount -> mount.kind() == Mount.Kind.WRITE).isPresent();
  }

  /** Parents stay ahead of what they hold. A mount at the same path is replaced. */
  private static Plan with(Plan plan, Mount added) {
    List<Mount> mounts = new ArrayList<>(plan.plus(List.of(added), Map.of()).mounts());
    mounts.removeIf(mount -> mount.kind() == Mount.Kind.WRITE && mount.path().equals(added.path()));
    mounts.sort(Comparator.comparing(Mount::path));
    return plan.withMounts(mounts, plan.pins());
  }

  /** Renaming a folder would carry a mount away from the path that its rule names. */
  private static Plan pinned(Plan plan, Set<FilePath> links) {
    List<FilePath> kept = new ArrayList<>(links);
    plan.mounts().forEach(mount -> kept.add(mount.path().parent()));
    Map<FilePath, NavigableSet<FilePath>> pins = new HashMap<>();
    for (FilePath path : kept) {
      if (isWritable(plan, path)) {
        FilePath top = plan.mountHolding(path).orElseThrow().path();
        for (FilePath at = path; !at.equals(top); at = at.parent()) {
          pins.computeIfAbsent(top, _ -> new TreeSet<>()).add(at);
        }
      }
    }
    return plan.withMounts(plan.mounts(), pins);
  }
}
