package dev.berm.session;

import dev.berm.backend.Backend;
import dev.berm.config.MergedSettings;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.Plan;
import dev.berm.os.Diagnostics;
import dev.berm.os.StepTimer;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.agent.AgentFolder;
import dev.berm.policy.agent.AgentLayout;
import dev.berm.policy.agent.AgentSecrets;
import dev.berm.policy.agent.SetupNeeds;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.plan.Planner;
import dev.berm.policy.secret.SecretStore;
import dev.berm.policy.toolchain.ToolchainSettings;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.List;
import java.util.Map;

/**
 * A policy with its project and backend: all that can be known without building a sandbox.
 *
 * @param agentFolders a private one for each agent, unless the policy makes its real one writable
 */
public record ResolvedPolicy(
    HostEnvironment host,
    Project project,
    EffectivePolicy policy,
    Backend backend,
    ToolchainSettings toolchains,
    List<AgentFolder> agentFolders,
    AgentSecrets agentSecrets) {
  /** For questions about a policy. Throws if it has a fault, or if berm.toml needs trust. */
  public static ResolvedPolicy of(HostEnvironment host, RunRequest request) {
    Project project = request.findExistingProject(host);
    MergedSettings settings = request.loadSettings(host, project);
    settings.requireTrust(project);
    return of(request.hostIn(host, project), project, settings);
  }

  /** Takes the settings as they are, trusted or not. */
  public static ResolvedPolicy of(HostEnvironment host, Project project, MergedSettings settings) {
    return of(host, project, settings, Backends.of(settings));
  }

  /** Scans the disk, and derives the rules for this backend. */
  public static ResolvedPolicy of(
      HostEnvironment host, Project project, MergedSettings settings, Backend backend) {
    Capabilities capabilities = backend.capabilities(host, project.root());
    ToolchainSettings toolchains =
        ToolchainSettings.of(host, project, settings, capabilities.sharesCaches());
    StepTimer.done("read the toolchains");
    EffectivePolicy policy =
        EffectivePolicy.of(host, project, toolchains.addTo(settings), capabilities);
    StepTimer.done("derive the rules");
    List<AgentFolder> folders =
        AgentLayout.among(policy.profiles()).stream()
            .filter(_ -> !project.isHosted())
            .map(agent -> new AgentFolder(agent, host, project, policy.files()))
            .filter(folder -> !policy.files().rules().mayWrite(folder.mount().path()).allowed())
            .toList();
    AgentSecrets stored = new AgentSecrets(host, project, policy, folders);
    return new ResolvedPolicy(
        host, project, policy.with(stored.secrets()), backend, toolchains, folders, stored);
  }

  ResolvedPolicy withFiles(FilePolicy files) {
    return new ResolvedPolicy(
        host, project, policy.withFiles(files), backend, toolchains, agentFolders, agentSecrets);
  }

  SecretStore openSecrets() {
    return SecretStore.open(
        host,
        policy.settings(),
        policy.files().rules(),
        policy.secrets(),
        toolchains.tokens(),
        agentSecrets.sources(),
        agentSecrets.logins());
  }

  /** Writes the toolchains' and agents' settings, with placeholders for their secrets. */
  void writeHomeFiles(FilePath privateHome, SecretStore secrets, Diagnostics diagnostics) {
    policy.files().tools().settings().writeTo(privateHome, diagnostics);
    toolchains.writeConfigFiles(privateHome, diagnostics);
    agentSecrets.writeConfigFiles(privateHome, secrets::replaceWithPlaceholders);
  }

  public Plan plan() {
    Map<String, String> variables = SetupNeeds.variables(policy);
    agentFolders.forEach(folder -> variables.putAll(folder.variables()));
    return Planner.plan(
        host, project, policy, agentFolders.stream().map(AgentFolder::mount).toList(), variables);
  }

  /** Where a command starts for a user whose current folder is the given one. */
  public FilePath startFolder(FilePath folder) {
    return Planner.startFolder(folder, project, policy.files().rules());
  }
}
