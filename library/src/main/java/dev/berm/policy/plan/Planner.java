package dev.berm.policy.plan;

import dev.berm.config.Profiles;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.MountPlanner;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Limit;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.secret.GitHubGrant;
import dev.berm.state.EphemeralHome;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/** Makes a run's plan from its policy, and from the files that Berm generates for the sandbox. */
public final class Planner {
  private Planner() {}

  /** The extra mounts and variables are those of the agents whose profiles are in use. */
  public static Plan plan(
      HostEnvironment host,
      Project project,
      EffectivePolicy policy,
      List<Mount> extraMounts,
      Map<String, String> extraVariables) {
    FilePolicy files = policy.files();

    List<Mount> own = new ArrayList<>(extraMounts);
    for (String path : List.of("/tmp", "/var/tmp", "/dev/shm")) {
      own.add(
          Mount.own(Mount.Kind.TEMPORARY, FilePath.of(path), "", "temporary files are private"));
    }
    Map<FilePath, String> links = new HashMap<>(files.links());
    Map<String, String> variables = new HashMap<>();
    FilePath folder = EphemeralHome.HOME;
    if (project.isHosted()) {
      own.addAll(hostedMounts(host, project.ephemeralHome().orElseThrow()));
    } else {
      String reason = "each project has a private home";
      own.add(Mount.own(Mount.Kind.PRIVATE, host.home(), project.privateHome(), reason));
      own.addAll(SystemFiles.of(host, files.rootFolder()));
      if (policy.network().configured().sshAgent().isPresent()) {
        own.addAll(SystemFiles.ssh(host, files.rules()));
      } else if (policy.profiles().contains(Profiles.GITHUB)) {
        GitHubGrant.among(policy.secrets()).flatMap(SystemFiles::aliases).ifPresent(own::add);
      }
      GitFiles git = new GitFiles(host, project, policy);
      own.addAll(git.mounts());
      for (ResolvedPath.Link link : ResolvedPath.of(host.namedHome()).links()) {
        links.put(link.path(), link.target());
      }
      folder = startFolder(host.folder(), project, files.rules());

      variables.putAll(files.tools().variables());
      if (files.rootFolder().isPresent()) {
        variables.put("SHELL", files.rootFolder().get().shell());
      }
      variables.putAll(extraVariables);
      variables.put("PWD", folder.toString());
      variables.putAll(git.variables());
    }
    MountPlanner planner =
        new MountPlanner(
            files.rules(),
            files.overlayRoots(),
            own,
            links,
            files.pinnedLinks(),
            files.substitutes());
    Plan plan =
        new Plan(
                folder,
                project.persistentFolder(),
                files.overlayRoots(),
                memoryLimit(policy),
                planner.mounts(),
                planner.pins(),
                policy.variables())
            .with(variables);
    return new ProjectVariables(host, project, files).addTo(plan);
  }

  /** Where a command starts for a user whose current folder is the given one. */
  public static FilePath startFolder(FilePath folder, Project project, FileRules rules) {
    return folder.within(project.root()) || rules.mayWrite(folder).allowed()
        ? folder
        : project.root();
  }

  private static OptionalLong memoryLimit(EffectivePolicy policy) {
    for (Limit limit : policy.limits()) {
      if (limit.kind() == Limit.Kind.MEMORY) {
        return OptionalLong.of(limit.amount());
      }
    }
    return OptionalLong.empty();
  }

  private static List<Mount> hostedMounts(HostEnvironment host, EphemeralHome home) {
    List<Mount> own = new ArrayList<>(SystemFiles.hosted());
    own.add(
        Mount.own(
            Mount.Kind.TEMPORARY,
            EphemeralHome.HOME,
            home.bytes().isPresent() ? home.bytes().getAsLong() : "",
            "a hosted sandbox's home ends with it"));
    own.add(
        Mount.own(
            Mount.Kind.OWN_FILE,
            EphemeralHome.FILES,
            host.program().getFirst().child(EphemeralHome.FILES.name()),
            "files are read and written from inside"));
    return own;
  }
}
