package dev.berm.run;

import dev.berm.agent.Agent;
import dev.berm.agent.AgentFolder;
import dev.berm.agent.AgentSecrets;
import dev.berm.backend.Backend;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.plan.Plan;
import dev.berm.policy.Policy;
import dev.berm.settings.Layers;
import dev.berm.settings.Profiles;
import dev.berm.settings.Setting;
import dev.berm.text.FilePath;
import dev.berm.toolchain.Supplies;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A request, worked out as far as is possible without making a sandbox. */
public record Setup(
    Host host,
    Project project,
    Policy policy,
    Backend backend,
    Supplies supplies,
    AgentSecrets agentSecrets) {
  /** Stops at any fault in the policy, and if the project's berm.toml needs trust. */
  public static Setup of(Host host, Request request) {
    return of(host, request, false);
  }

  /** With {@code headStart}, the backend gets ready while the policy is worked out. */
  public static Setup of(Host host, Request request, boolean headStart) {
    Project project = Project.find(host, request.project());
    FormerProjects.start(host, project);
    List<Setting> flags = new ArrayList<>(request.flags());
    request.command().stream()
        .findFirst()
        .flatMap(new Profiles(host)::selectedBy)
        .ifPresent(flags::addFirst);
    Layers layers = Layers.read(host, project, request.policyFiles(), flags);
    layers.requireTrust(project); // first, since backends and toolchains run programs outside
    Backend backend = Backends.of(layers);
    if (headStart) {
      backend.getReady(host);
    }
    return of(host, project, layers, backend);
  }

  /** Checks the layers, whether or not they are trusted. */
  public static Setup of(Host host, Project project, Layers layers) {
    return of(host, project, layers, Backends.of(layers));
  }

  /** With a backend that no policy can name. */
  public static Setup of(Host host, Project project, Layers layers, Backend backend) {
    List<FilePath> launchers = backend.programs(host, project.root());
    Supplies supplies = Supplies.of(host, project, layers, backend.sharesCaches());
    Policy policy =
        Policy.of(
            host,
            project,
            supplies.addTo(layers),
            launchers,
            backend.needsSocketsMasked(),
            backend.writeControl(host));
    AgentSecrets stored =
        new AgentSecrets(host, project, policy, agentFolders(host, project, policy));
    return new Setup(host, project, policy.with(stored.secrets()), backend, supplies, stored);
  }

  /** The agents that get a folder of their own, which is unless the user granted the host's. */
  List<AgentFolder> agentFolders() {
    return agentFolders(host, project, policy);
  }

  private static List<AgentFolder> agentFolders(Host host, Project project, Policy policy) {
    return Agent.among(policy.profiles()).stream()
        .filter(_ -> !project.isHosted())
        .map(agent -> new AgentFolder(agent, host, project))
        .filter(folder -> !policy.files().rules().mayWrite(folder.mount().path()).allowed())
        .toList();
  }

  public Plan plan() {
    List<AgentFolder> folders = agentFolders();
    Map<String, String> variables = new HashMap<>();
    folders.forEach(folder -> variables.putAll(folder.variables()));
    return Plan.of(
        host, project, policy, folders.stream().map(AgentFolder::mount).toList(), variables);
  }
}
