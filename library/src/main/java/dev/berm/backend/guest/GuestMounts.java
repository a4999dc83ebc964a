package dev.berm.backend.guest;

import dev.berm.backend.SandboxSpec;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.core.rules.Variable;
import dev.berm.git.GitLocations;
import dev.berm.state.EphemeralHome;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The part of a plan that goes into a guest which has system folders of its own. */
public final class GuestMounts {
  private static final FilePath PROGRAMS = FilePath.of("/usr/bin");
  private static final List<FilePath> SYSTEM =
      Stream.of(
              "/usr",
              "/etc",
              "/bin",
              "/sbin",
              "/lib",
              "/lib32",
              "/lib64",
              "/libx32",
              "/sys",
              "/var/lib",
              "/var/cache")
          .map(FilePath::of)
          .toList();

  private static final FilePath OWN = FilePath.of("/.berm");

  private GuestMounts() {}

  public static boolean isSystem(FilePath path) {
    return path.withinAny(SYSTEM);
  }

  /**
   * Leaves out the host's system, and the variables that point into it.
   *
   * @param tools whether the host's other tools and its package caches stay
   * @param own the generated files that the guest has its own of
   */
  public static Plan of(SandboxSpec spec, Plan plan, boolean tools, Set<String> own) {
    Map<FilePath, Mount> kept = new LinkedHashMap<>();
    SortedMap<FilePath, RuleSource> grants = readGrants(spec.files());
    List<Mount> added = new ArrayList<>();
    for (Mount mount : plan.mounts()) {
      Optional<Mount> parent =
          mount
              .parent()
              .map(above -> kept.get(above.path()))
              .or(() -> holding(added, mount.path()));
      if (keeps(mount, parent, tools, own)) {
        kept.put(
            mount.path(),
            new Mount(mount.kind(), mount.path(), mount.source(), mount.rule(), parent));
      } else if (mount.kind() == Mount.Kind.READ) {
        // The plan has no mount for a grant in a folder that is readable anyway, such as /opt.
        grants.forEach((path, rule) -> {
          if (path.within(mount.path())
              && plan.mountHolding(path).orElseThrow().path().equals(mount.path())
              && holding(added, path).isEmpty()) {
            added.add(new Mount(Mount.Kind.READ, path, "", rule, parent));
            kept.put(path, added.getLast());
          }
        });
      }
    }
    // Git would silently skip a hook that is not mounted.
    for (FilePath path : spec.files().git().named()) {
      Optional<Mount> above =
          kept.values().stream()
              .filter(mount -> path.within(mount.path()))
              .reduce((_, inner) -> inner);
      if (above.isEmpty() || !above.get().kind().showsHost()) {
        kept.putIfAbsent(path, new Mount(Mount.Kind.READ, path, "", GitLocations.NAMED, above));
      }
    }
    SortedMap<String, Variable> variables = new TreeMap<>(plan.variables());
    spec.variables()
        .forEach((name, passed) -> {
          String value = passed.value();
          boolean unchanged = value.equals(plan.variables().getOrDefault(name, passed).value());
          if (passed.rule().layer() == SettingSource.BUILT_IN
              && unchanged
              && !name.equals(EphemeralHome.FILES_VARIABLE)
              && (value.startsWith("/")
                  ? !tools || isSystem(FilePath.of(value))
                  : !tools && passed.rule().text().equals(Variable.FOR_TOOLS.text()))) {
            variables.remove(name);
          }
        });
    // An image cannot get the symbolic link that HOME may pass through, so HOME is the real path.
    variables.computeIfPresent(
        "HOME", (_, set) -> set.rule().layer() == SettingSource.BUILT_IN ? null : set);
    FilePath home = spec.project().isHosted() ? EphemeralHome.HOME : spec.host().home();
    return plan.withMounts(kept.values(), plan.pins())
        .withVariables(variables)
        .with(Map.of("HOME", home.toString()));
  }

  /** What a guest must have although a built-in rule may be all that makes it readable. */
  private static SortedMap<FilePath, RuleSource> readGrants(SandboxSpec.FileAccess files) {
    SortedMap<FilePath, RuleSource> grants = new TreeMap<>();
    for (FilePath path : files.git().named()) {
      grants.put(path, GitLocations.NAMED);
    }
    // An agent goes on without a hook that it cannot run, also if that is a guard.
    for (FilePath path : files.agentSetup()) {
      if (!isSystem(path)) {
        grants.put(path, files.rules().effectiveRule(path).rule());
      }
    }
    for (FilePath path : files.rules().paths()) {
      for (FileRule rule : files.rules().rulesAt(path)) {
        if (rule.isGrant() && rule.isFromUser() && !isSystem(path) && Stat.exists(path)) {
          grants.put(path, rule.rule());
        }
      }
    }
    return grants;
  }

  private static Optional<Mount> holding(List<Mount> mounts, FilePath path) {
    for (Mount mount : mounts) {
      if (path.within(mount.path())) {
        return Optional.of(mount);
      }
    }
    return Optional.empty();
  }

  private static boolean keeps(
      Mount mount, Optional<Mount> parent, boolean tools, Set<String> own) {
    if (parent.isPresent()
        && (parent.get().kind().showsHost() || parent.get().kind() == Mount.Kind.EMPTY_DIR)) {
      return true;
    }
    SettingSource source = mount.rule().layer();
    return switch (mount.kind()) {
      case WRITE, PRIVATE, TEMPORARY -> true;
      case READ ->
          mount.rule().text().equals(GitLocations.NAMED.text())
              || (source != SettingSource.BUILT_IN && source != SettingSource.MANDATORY)
              || (tools && !isSystem(mount.path()));
      case CACHE_OVERLAY -> tools;
      case GENERATED -> !own.contains(mount.path().name()) && !mount.path().within(PROGRAMS);
      case OWN_FILE -> mount.path().within(OWN);
      case LINK -> parent.isPresent() && parent.get().kind() == Mount.Kind.PRIVATE;
      // A file that is granted by itself, with placeholders for its keys.
      case EMPTY_FILE ->
          !mount.source().isEmpty()
              && mount.parent().filter(above -> above.kind().showsHost()).isEmpty();
      case SOCKET, HIDE, EMPTY_DIR -> false;
    };
  }
}
