package dev.berm.run;

import dev.berm.agent.Agent;
import dev.berm.agent.AgentFolder;
import dev.berm.backend.Bubblewrap;
import dev.berm.backend.Landlock;
import dev.berm.backend.Sandbox;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.plan.Plan;
import dev.berm.policy.Policy;
import dev.berm.settings.Layers;
import dev.berm.settings.Profiles;
import dev.berm.settings.Setting;
import dev.berm.text.FilePath;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A request, worked out as far as is possible without making a sandbox. */
public record Setup(
    Host host, Project project, Policy policy, Optional<Bubblewrap> bubblewrap, Landlock landlock) {
  /** Stops at any fault in the policy, and if the project's berm.toml needs trust. */
  public static Setup of(Host host, Request request) {
    Project project = Project.find(host, request.project());
    List<Setting> flags = new ArrayList<>(request.flags());
    request.command().stream().findFirst().flatMap(Profiles::selectedBy).ifPresent(flags::addFirst);
    Layers layers = Layers.read(host, project, request.policyFiles(), flags);
    Setup setup = of(host, project, layers);
    layers.requireTrust(project);
    return setup;
  }

  /** Checks the layers, whether or not they are trusted. */
  public static Setup of(Host host, Project project, Layers layers) {
    Landlock landlock = Landlock.probe();
    Optional<Bubblewrap> bubblewrap = Bubblewrap.find(host, Optional.of(project.root()));
    List<FilePath> launchers = bubblewrap.map(Bubblewrap::program).stream().toList();
    Policy policy = Policy.of(host, project, layers, launchers, !landlock.guardsNamedSockets());
    return new Setup(host, project, policy, bubblewrap, landlock);
  }

  /** The agents that get a folder of their own, which is unless the user granted the host's. */
  List<AgentFolder> agentFolders() {
    return Agent.among(policy.profiles()).stream()
        .map(agent -> new AgentFolder(agent, host, project))
        .filter(folder -> !policy.files().rules().mayWrite(folder.mount().path()).allowed())
        .toList();
  }

  public Plan plan() {
    List<AgentFolder> folders = agentFolders();
    Map<String, String> variables = new HashMap<>();
    folders.forEach(
        folder -> variables.put(folder.agent().variable(), folder.mount().path().toString()));
    return Plan.of(
        host, project, policy, folders.stream().map(AgentFolder::mount).toList(), variables);
  }

  Sandbox createSandbox() {
    Bubblewrap found = bubblewrap.orElseThrow(Bubblewrap::missing);
    found.requireOutside(policy.files().rules());
    landlock.require();
    return Sandbox.create(host, found, landlock);
  }
}
