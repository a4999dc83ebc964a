package dev.berm.backend;

import dev.berm.core.linux.Overlay;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Limit;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.Variable;
import dev.berm.git.GitLocations;
import dev.berm.network.KeyAgent;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * What a backend is to build.
 *
 * @param variables those that the policy passes or sets, before the plan adds Berm's own
 * @param deniesCommands whether execve(2) must be intercepted
 * @param logsIn whether the command is an agent's login, which listens on any free port
 * @param overlays one for each of the plan's overlay roots
 * @param workspace for a backend that shares no files, which then needs no overlay
 * @param enforcement where the backend reports what it enforces
 * @param attachJournal for a backend whose gate starts during the build, and so cannot wait for the
 *     session to give it the journal
 */
public record SandboxSpec(
    HostEnvironment host,
    Project project,
    FileAccess files,
    NetworkRules network,
    List<Limit> limits,
    Map<String, Variable> variables,
    boolean deniesCommands,
    boolean logsIn,
    Map<BackendOption.Name, BackendOption> options,
    Plan plan,
    List<Overlay> overlays,
    WorkspaceSender workspace,
    List<KeyAgent> agents,
    EnforcementReport enforcement,
    Consumer<WriteGate> attachJournal) {

  /**
   * The file rules, for what mounts cannot express: the write gate's table, and backends without
   * mounts.
   *
   * @param pinnedLinks the symbolic links that lead to denied paths, which must not be replaced
   * @param agentSetup the user's hooks, instructions and the like, with what they run and import
   * @param secretFiles patterns for the last name of a file that may hold secrets
   * @param secretFolders the names of the folders in which every file may
   */
  public record FileAccess(
      FileRules rules,
      Set<FilePath> pinnedLinks,
      GitLocations git,
      Set<FilePath> agentSetup,
      Set<String> secretFiles,
      List<String> secretFolders) {}

  public Optional<BackendOption> option(BackendOption.Name name) {
    return Optional.ofNullable(options.get(name));
  }
}
