package dev.berm.core.plan;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.VariableRules;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.plan.GitFiles;
import dev.berm.policy.plan.SshFiles;
import dev.berm.policy.plan.SystemFiles;
import dev.berm.state.EphemeralHome;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.UnaryOperator;

/**
 * What a backend is to build for one run. It is plain data, and making it needs no privileges.
 *
 * @param folder where the command starts
 * @param pins for each writable mount, the folders and links in it that must keep their names
 */
public record Plan(
    Project project,
    EffectivePolicy policy,
    FilePath folder,
    List<Mount> mounts,
    Map<FilePath, NavigableSet<FilePath>> pins,
    SortedMap<String, VariableRules.Variable> variables) {

  static final FilePath SHARED_MEMORY = FilePath.of("/dev/shm");

  /** Whether a path is in the sandbox's own /dev or /proc, where no rule applies. */
  public static boolean isKernels(FilePath path) {
    return path.withinAny(FileRules.KERNEL_FOLDERS) && !path.within(SHARED_MEMORY);
  }

  /** The extra mounts and variables are those of the agents whose profiles are in use. */
  public static Plan of(
      HostEnvironment host,
      Project project,
      EffectivePolicy policy,
      List<Mount> extraMounts,
      Map<String, String> extraVariables) {
    FileRules rules = policy.files().rules();
    List<Mount> own = new ArrayList<>(extraMounts);
    for (String path : List.of("/tmp", "/var/tmp", "/dev/shm")) {
      own.add(
          Mount.own(Mount.Kind.TEMPORARY, FilePath.of(path), "", "temporary files are private"));
    }
    if (project.lodging().isPresent()) {
      own.addAll(lodge(host, project.lodging().get()));
      MountPlanner planner = new MountPlanner(policy.files(), own, List.of());
      return new Plan(
          project,
          policy,
          EphemeralHome.HOME,
          planner.mounts(),
          planner.pins(),
          policy.variables());
    }
    own.add(
        Mount.own(
            Mount.Kind.PRIVATE,
            host.home(),
            project.privateHome(),
            "each project has a private home"));
    own.addAll(SystemFiles.of(host));
    own.addAll(SshFiles.of(host, policy));
    GitFiles git = new GitFiles(host, project, policy);
    own.addAll(git.mounts());
    MountPlanner planner =
        new MountPlanner(policy.files(), own, ResolvedPath.of(host.namedHome()).links());

    FilePath folder = startFor(host.folder(), project, rules);
    Map<String, String> set = new HashMap<>(extraVariables);
    set.put("PWD", folder.toString());
    set.putAll(git.variables());
    return new Plan(project, policy, folder, planner.mounts(), planner.pins(), policy.variables())
        .with(set);
  }

  private static List<Mount> lodge(HostEnvironment host, EphemeralHome home) {
    List<Mount> own = new ArrayList<>(SystemFiles.hosted());
    own.add(
        Mount.own(
            Mount.Kind.TEMPORARY,
            EphemeralHome.HOME,
            home.bytes().isPresent() ? home.bytes().getAsLong() : "",
            "a hosted sandbox's home ends with it"));
    own.add(
        Mount.own(
            Mount.Kind.SUPPLIED,
            EphemeralHome.FILES,
            host.program().getFirst().child(EphemeralHome.FILES.name()),
            "files are read and written from inside"));
    return own;
  }

  private static FilePath startFor(FilePath folder, Project project, FileRules rules) {
    return folder.within(project.root()) || rules.mayWrite(folder).allowed()
        ? folder
        : project.root();
  }

  /** Where a command starts for a user who stands in some folder of the host. */
  public FilePath startFor(FilePath usersFolder) {
    return startFor(usersFolder, project, policy.files().rules());
  }

  /** For a command with a folder and variables of its own. */
  public Plan forCall(String relative, Map<String, String> set) {
    FilePath start = folder.resolve(relative);
    if (set.isEmpty() && start.equals(folder)) {
      return this;
    }
    Map<String, String> all = new HashMap<>(set);
    all.putIfAbsent("PWD", start.toString());
    return new Plan(project, policy, start, mounts, pins, variables).plus(List.of(), all);
  }

  /** The innermost mount at or above a path. */
  public Optional<Mount> mountHolding(FilePath path) {
    return mounts.reversed().stream().filter(above -> path.within(above.path())).findFirst();
  }

  /** Adds variables of Berm's own, unless the policy names them. */
  public Plan with(Map<String, String> added) {
    SortedMap<String, VariableRules.Variable> all = new TreeMap<>(variables);
    added.forEach((name, value) ->
        all.putIfAbsent(
            name, new VariableRules.Variable(value, RuleSource.builtIn("set by Berm"))));
    return new Plan(project, policy, folder, mounts, pins, Collections.unmodifiableSortedMap(all));
  }

  /** Adds mounts on top of the planned ones, and variables that replace the policy's. */
  public Plan plus(List<Mount> added, Map<String, String> set) {
    List<Mount> all = new ArrayList<>(mounts);
    for (Mount mount : added) {
      Optional<Mount> parent = mountHolding(mount.path());
      all.add(new Mount(mount.kind(), mount.path(), mount.source(), mount.rule(), parent));
    }
    SortedMap<String, VariableRules.Variable> kept = new TreeMap<>(variables);
    kept.keySet().removeAll(set.keySet());
    return new Plan(project, policy, folder, List.copyOf(all), pins, kept).with(set);
  }

  /** Changes every variable's value. */
  public Plan mapVariables(UnaryOperator<String> change) {
    SortedMap<String, VariableRules.Variable> all = new TreeMap<>(variables);
    all.replaceAll((_, variable) ->
        new VariableRules.Variable(change.apply(variable.value()), variable.rule()));
    return new Plan(project, policy, folder, mounts, pins, Collections.unmodifiableSortedMap(all));
  }
}
