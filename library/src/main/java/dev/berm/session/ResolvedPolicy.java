package dev.berm.session;

import dev.berm.backend.Backend;
import dev.berm.config.MergedSettings;
import dev.berm.config.Profiles;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.Plan;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.agent.AgentFolder;
import dev.berm.policy.agent.AgentLayout;
import dev.berm.policy.agent.AgentSecrets;
import dev.berm.policy.plan.Planner;
import dev.berm.policy.toolchain.ToolchainSettings;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A request, worked out as far as is possible without making a sandbox. */
public record ResolvedPolicy(
    HostEnvironment host,
    Project project,
    EffectivePolicy policy,
    Backend backend,
    ToolchainSettings supplies,
    AgentSecrets agentSecrets) {
  /** Stops at any fault in the policy, and if the project's berm.toml needs trust. */
  public static ResolvedPolicy of(HostEnvironment host, RunRequest request) {
    return of(host, request, false);
  }

  /** With {@code headStart}, the backend gets ready while the policy is worked out. */
  public static ResolvedPolicy of(HostEnvironment host, RunRequest request, boolean headStart) {
    Project project = Project.find(host, request.project());
    FormerProjects.start(host, project);
    List<Setting> flags = new ArrayList<>(request.flags());
    request.command().stream()
        .findFirst()
        .flatMap(new Profiles(host)::selectedBy)
        .ifPresent(flags::addFirst);
    MergedSettings settings = MergedSettings.read(host, project, request.policyFiles(), flags);
    settings.requireTrust(project); // first, since backends and toolchains run programs outside
    Backend backend = Backends.of(settings);
    if (headStart) {
      backend.getReady(host);
    }
    return of(host, project, settings, backend);
  }

  /** Checks the layers, whether or not they are trusted. */
  public static ResolvedPolicy of(HostEnvironment host, Project project, MergedSettings settings) {
    return of(host, project, settings, Backends.of(settings));
  }

  /** With a backend that no policy can name. */
  public static ResolvedPolicy of(
      HostEnvironment host, Project project, MergedSettings settings, Backend backend) {
    Capabilities capabilities = backend.capabilities(host, project.root());
    ToolchainSettings supplies =
        ToolchainSettings.of(host, project, settings, capabilities.sharesCaches());
    EffectivePolicy policy =
        EffectivePolicy.of(host, project, supplies.addTo(settings), capabilities);
    AgentSecrets stored =
        new AgentSecrets(host, project, policy, agentFolders(host, project, policy));
    return new ResolvedPolicy(
        host, project, policy.with(stored.secrets()), backend, supplies, stored);
  }

  /** The agents that get a folder of their own, which is unless the user granted the host's. */
  List<AgentFolder> agentFolders() {
    return agentFolders(host, project, policy);
  }

  private static List<AgentFolder> agentFolders(
      HostEnvironment host, Project project, EffectivePolicy policy) {
    return AgentLayout.among(policy.profiles()).stream()
        .filter(_ -> !project.isHosted())
        .map(agent -> new AgentFolder(agent, host, project))
        .filter(folder -> !policy.files().rules().mayWrite(folder.mount().path()).allowed())
        .toList();
  }

  public Plan plan() {
    List<AgentFolder> folders = agentFolders();
    Map<String, String> variables = new HashMap<>();
    folders.forEach(folder -> variables.putAll(folder.variables()));
    return Planner.plan(
        host, project, policy, folders.stream().map(AgentFolder::mount).toList(), variables);
  }

  /** Where a command starts for a user whose current folder is the given one. */
  public FilePath startFolder(FilePath folder) {
    return Planner.startFolder(folder, project, policy.files().rules());
  }
}
