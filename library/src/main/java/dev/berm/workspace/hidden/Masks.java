package dev.berm.workspace.hidden;

import dev.berm.BermException;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.linux.Mounter;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.os.Diagnostics;
import dev.berm.policy.files.AgentSetup;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.files.SecretFiles;
import dev.berm.policy.plan.GitFiles;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Makes the mounts that hide and protect in a running sandbox, where its backend can. */
final class Masks {
  private final FilePath root;
  private final AgentSetup setup;
  private FileRules rules;
  private volatile Plan plan;
  private final Optional<LiveMounts> mounts;
  private final Diagnostics diagnostics;
  private final Map<FilePath, Stat> mounted = new HashMap<>();
  private final Set<FilePath> excluded = new HashSet<>();
  private final Set<FilePath> reported = new HashSet<>();

  private interface Change {
    void make(LiveMounts mounts) throws IOException;
  }

  Masks(
      Project project,
      FilePolicy policy,
      Plan plan,
      Optional<LiveMounts> mounts,
      Diagnostics diagnostics) {
    this.root = project.root();
    this.rules = policy.rules();
    this.setup = policy.setup();
    this.plan = plan;
    this.mounts = mounts;
    this.diagnostics = diagnostics;
  }

  void update(FileRules presentRules, Plan presentPlan, Predicate<FilePath> changed) {
    rules = presentRules;
    plan = presentPlan;
    mounted.keySet().removeIf(path -> !isShared(path));
    excluded.removeIf(changed); // a path gets its line only in a work tree that is writable
  }

  /** Whether a path shows the host's file, rather than a private one. */
  boolean isShared(FilePath path) {
    Optional<Mount> mount = plan.mountHolding(path);
    while (mount.isPresent() && isMask(mount.get())) {
      mount = mount.get().parent();
    }
    return mount.isPresent() && mount.get().kind().showsHost();
  }

  static boolean isMask(Mount mount) {
    return mount.kind() == Mount.Kind.HIDE
        || mount.kind() == Mount.Kind.EMPTY_FILE
        || mount.kind() == Mount.Kind.EMPTY_DIR;
  }

  /** Whether the file is unchanged since it was last masked or protected. */
  boolean isCurrent(FilePath path, Stat stat) {
    return stat.equals(mounted.get(path));
  }

  /** Whether the inode is the one that was last masked or protected. */
  boolean isCovered(FilePath path, Stat stat) {
    Stat last = mounted.get(path);
    return last != null && last.isSameFile(stat);
  }

  /** Like the other mount operations here, returns whether it succeeded. */
  boolean mask(FilePath path, Stat stat, FileRule rule) {
    return mask(path, stat, new SecretFiles.Mask(rule, setup.substitute(path)));
  }

  boolean mask(FilePath path, Stat stat, SecretFiles.Mask mask) {
    boolean blank = mask.rule().effect() == FileRule.Effect.HIDE_AS_EMPTY;
    return mask.substitute().isEmpty()
        ? mount(path, stat, "hide", live -> live.mask(path, blank))
        : mount(path, stat, "hide", live -> live.bind(mask.substitute().get(), path, false));
  }

  boolean showsPlaceholders(FilePath path) {
    return setup.substitute(path).isPresent();
  }

  boolean protect(FilePath path, Stat stat) {
    return mount(path, stat, "protect", live -> live.protect(path));
  }

  private boolean mount(FilePath path, Stat stat, String action, Change change) {
    boolean done = attempt(path, action, change);
    if (done) {
      mounted.put(path, stat);
    }
    return done;
  }

  void unmask(FilePath path) {
    boolean more = mounted.remove(path) != null && mounts.isPresent();
    while (more) { // substitutes are stacked on each other
      more = attempt(path, "show", live -> live.unmount(path));
    }
  }

  void forget(FilePath path) {
    mounted.remove(path);
  }

  /** Adds a path, which need not exist yet, to the ignore file of git inside. */
  void exclude(FilePath path) {
    if (excluded.add(path)) {
      for (FilePath file : GitFiles.versions(plan, GitFiles.IGNORE)) {
        attempt(
            path,
            "make git overlook",
            live -> live.append(file, GitFiles.exclusion(path, root, rules)));
      }
    }
  }

  static String failure(String action, FilePath path, IOException cause) {
    return "cannot %s %s: %s; end this run and start another"
        .formatted(action, path, BermException.reason(cause));
  }

  private boolean attempt(FilePath path, String action, Change change) {
    try {
      if (mounts.isPresent()) {
        change.make(mounts.get());
      }
      return true;
    } catch (IOException e) {
      if (action.equals("hide") && Mounter.needsNoMask(e)) {
        return true;
      }
      // The path is gone, or an overlay does not show it yet. EINVAL: it is already unmounted.
      boolean absent =
          e instanceof Errno errno
              && (errno.isAbsence() || (errno.number() == Errno.EINVAL && action.equals("show")));
      if (!absent && reported.add(path)) {
        diagnostics.report(failure(action, path, e));
      }
      return false;
    }
  }
}
