package dev.berm.session.remedy;

import dev.berm.config.PolicyKey;
import dev.berm.core.os.FilePath;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.Remedy;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuntimeRule;
import dev.berm.core.rules.SpecialRanges;
import dev.berm.network.NetworkAudit;
import dev.berm.network.NetworkAudit.Refusal;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.plan.SshConfig;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Works out what the clients of refused connections needed: which port, and whether ssh-agent. */
final class RefusedHosts implements NetworkAudit.Clients {
  /** Each look at the processes takes milliseconds, in which the gateway answers nobody. */
  private static final int MAX_LOOKS_PER_HOST = 4;

  private static final int MAX_LOOKS = 128;

  /** Docker's API, through which a container gets root on this machine. */
  private static final Set<String> ENGINE_PORTS = Set.of("2375", "2376");

  private final HostEnvironment host;
  private final EffectivePolicy policy;

  private final Project project;
  private final String run;
  private final List<String> command;
  private final Map<String, Integer> looks = new HashMap<>();
  private final Set<String> portUnknown = new HashSet<>();
  private final Set<String> gitAddresses = new LinkedHashSet<>();
  private final List<SshConfig.Route> logins = new ArrayList<>();
  private int looked;

  RefusedHosts(
      HostEnvironment host,
      Project project,
      EffectivePolicy policy,
      String run,
      List<String> command) {
    this.project = project;
    this.host = host;
    this.policy = policy;
    this.run = run;
    this.command = command;
  }

  private List<SandboxProcess> processes(Endpoint to) {
    if (looked == MAX_LOOKS || looks.merge(to.toString(), 1, Integer::sum) > MAX_LOOKS_PER_HOST) {
      return List.of();
    }
    looked++;
    List<SandboxProcess> found = SandboxProcess.of(run);
    if (!command.isEmpty()) {
      found.add(new SandboxProcess(command, List.of())); // for a backend that shows no process
    }
    return found;
  }

  @Override
  public synchronized Map<String, RuleDecision> refused(Endpoint to, RuleDecision decision) {
    List<SandboxProcess> all = to.host().isLocal() ? List.of() : processes(to);
    Optional<RuleDecision> push = new PushCalls(host, project, policy).refusal(to, all);
    if (push.isPresent()) {
      return Map.of("git push to " + to.host(), push.get());
    }
    List<SandboxProcess> processes = to.isWeb() ? List.of() : all;
    for (SandboxProcess process : processes) {
      if (process.program().startsWith("git-remote-http")) {
        gitAddresses.add(process.words().getLast());
      }
    }
    Map<String, RuleDecision> wanted = new LinkedHashMap<>();
    sshRoutes(to, processes)
        .forEach((route, needsAgent) -> {
          Endpoint server = endpoint(route).orElse(to);
          boolean direct = server.host().equals(to.host());
          // A refused connection has its port already, and may have been refused for its address.
          boolean known = direct && to.port() != Endpoint.NO_PORT;
          RuleDecision verdict = known ? decision : policy.network().mayConnect(server);
          wanted.put(
              (known || !direct ? to : server).toString(),
              needsAgent ? withAgent(verdict, decision) : verdict);
        });
    if (wanted.isEmpty() && to.port() == Endpoint.NO_PORT && !processes.isEmpty()) {
      String name = to.host().toString();
      Set<Integer> ports = new NamedPorts(name).ofProcesses(processes);
      wanted.putAll(atPorts(to.host(), ports));
      if (ports.isEmpty()) {
        portUnknown.add(name);
      }
    }
    wanted.values().removeIf(RuleDecision::allowed);
    return wanted.isEmpty() ? Map.of(to.toString(), decision) : wanted;
  }

  @Override
  public synchronized void connects(Endpoint to) {
    boolean maybeSsh = to.host().isLocal() ? to.port() == 22 : !to.isWeb();
    if (maybeSsh && !hasAgent() && !looks.containsKey(to.toString())) {
      sshRoutes(to, processes(to));
    }
  }

  private boolean hasAgent() {
    return policy.network().configured().sshAgent().isPresent();
  }

  /** Where the ssh clients that name a host are going, and whether each lacks --ssh-agent. */
  private Map<SshConfig.Route, Boolean> sshRoutes(Endpoint to, List<SandboxProcess> processes) {
    Map<SshConfig.Route, Boolean> routes = new LinkedHashMap<>();
    List<SshCall> calls = processes.stream().flatMap(it -> SshCall.of(it).stream()).toList();
    if (calls.isEmpty()) {
      return routes;
    }
    SshConfig config = new SshConfig(host, policy.files().rules());
    String name = to.host().bare();
    for (SshCall call : calls) {
      SshConfig.Route route = call.route(config);
      boolean direct = route.host().equalsIgnoreCase(name);
      if (direct || call.names(name)) {
        boolean needsAgent = !hasAgent() && !(call.ownKey() && direct); // it brings the aliases
        routes.put(route, needsAgent);
        if (needsAgent) {
          logins.add(route);
        }
      }
    }
    return routes;
  }

  private static Optional<Endpoint> endpoint(SshConfig.Route route) {
    try {
      return Optional.of(new Endpoint(HostName.written(route.host()), Endpoint.port(route.port())));
    } catch (IllegalArgumentException e) {
      return Optional.empty();
    }
  }

  private static RuleDecision withAgent(RuleDecision server, RuleDecision lookup) {
    PolicyKey key = PolicyKey.SSH_AGENT;
    if (server.allowed()) {
      return RuleDecision.deny(
          lookup.rule(), new Remedy(key.path(), "true", Optional.of(key.flag()), key.line("true")));
    }
    return new RuleDecision(
        false,
        server.rule(),
        server
            .remedy()
            .map(it ->
                new Remedy(
                    it.key(), it.value(), Optional.of(it.brief() + " " + key.flag()), it.line())));
  }

  private Map<String, RuleDecision> atPorts(HostName name, Set<Integer> ports) {
    Map<String, RuleDecision> decisions = new LinkedHashMap<>();
    for (int port : ports) {
      Endpoint to = new Endpoint(name, port);
      decisions.put((to.isWeb() ? name : to).toString(), policy.network().mayConnect(to));
    }
    return decisions;
  }

  /** After a failure: looks in the project's files for the ports that no process named. */
  synchronized List<Refusal> withPorts(List<Refusal> refusals, FilePath project) {
    if (portUnknown.isEmpty()) {
      return refusals;
    }
    List<String> files = NamedPorts.projectFiles(project, policy.files().rules());
    List<Refusal> all = new ArrayList<>();
    for (Refusal refusal : refusals) {
      Set<Integer> ports = new TreeSet<>();
      if (portUnknown.contains(refusal.target())) {
        NamedPorts named = new NamedPorts(refusal.target());
        files.forEach(text -> ports.addAll(named.inText(text)));
      }
      if (ports.isEmpty()) {
        all.add(refusal);
      } else {
        atPorts(HostName.parse(refusal.target()), ports)
            .forEach((target, decision) -> all.add(new Refusal(target, decision, refusal.count())));
      }
    }
    return all;
  }

  /** For the next command of a live sandbox. */
  synchronized void forget() {
    looked = 0;
    List.of(looks.keySet(), portUnknown, gitAddresses, logins).forEach(Collection::clear);
  }

  synchronized void addTo(
      MissingGrants missing, RefusedFiles files, List<Refusal> refusals, List<String> words) {
    for (Refusal refusal : refusals) {
      refusal.decision().remedy().ifPresent(remedy -> add(missing, remedy));
    }
    new PushCalls(host, project, policy).addTo(missing, words);
    if (missing.has(PolicyKey.PUSH)) {
      return; // it needs neither the host nor ssh-agent
    }
    List<SshConfig.Route> routes = new ArrayList<>(logins);
    List<SshConfig.Route> rewritten =
        new GitRewrites(host, policy, files, words, gitAddresses).addTo(missing);
    if (policy.push().isEmpty()) { // with it, git outside follows the rewrites
      routes.addAll(rewritten);
    }
    for (SshConfig.Route route : routes) {
      Optional<RuleDecision> decision = endpoint(route).map(policy.network()::mayConnect);
      decision.flatMap(RuleDecision::remedy).ifPresent(remedy -> add(missing, remedy));
      if (decision.filter(it -> it.allowed() || it.remedy().isPresent()).isPresent()) {
        missing.addSshAgent(route.keys());
      }
    }
  }

  private void add(MissingGrants missing, Remedy remedy) {
    String value = remedy.value();
    switch (PolicyKey.at(remedy.key()).orElse(PolicyKey.HTTP)) {
      case ALLOW -> addHost(missing, Endpoint.written(value));
      case PRIVATE -> addAddress(missing, HostName.address(value));
      case PUSH -> missing.add(PolicyKey.PUSH, value);
      case HOST_PORTS -> {
        if (ENGINE_PORTS.contains(value)) {
          missing.note(
              "port " + value + " is Docker's, and would give the command your whole machine");
        } else {
          missing.add(PolicyKey.HOST_PORTS, value);
        }
      }
      default -> {} // only a policy file can hold it
    }
  }

  private void addHost(MissingGrants missing, Endpoint to) {
    Optional<InetAddress> literal = to.host().address();
    if (literal.isPresent() && !isOrdinary(literal.get(), missing)) {
      return;
    }
    missing.add(PolicyKey.ALLOW, to.toString());
    if (literal.isPresent()) {
      return;
    }
    NetworkRules rules =
        policy
            .network()
            .with(new RuntimeRule(new HostPattern(to, false), true, NetworkRules.UNLISTED));
    Optional<InetAddress> listed = LocalNames.addressOf(to.host());
    if (listed.isPresent()) {
      rules.mayDial(to.orPort(443), listed.get(), false).remedy().ifPresent(it -> add(missing, it));
    } else if (LocalNames.isInternal(to.host()) && missing.add(PolicyKey.PRIVATE, to.toString())) {
      notePrivate(missing);
    }
  }

  private static void addAddress(MissingGrants missing, InetAddress address) {
    if (isOrdinary(address, missing)) {
      missing.add(PolicyKey.PRIVATE, HostName.of(address).bare());
      notePrivate(missing);
    }
  }

  private static void notePrivate(MissingGrants missing) {
    missing.note(
        "--allow-private opens a server on your own network or machine; check that you know the name");
  }

  /** A link-local address may be a cloud's metadata service, which hands out credentials. */
  private static boolean isOrdinary(InetAddress address, MissingGrants missing) {
    Optional<String> kind = SpecialRanges.kindOf(address);
    if (kind.isEmpty() || SpecialRanges.isPrivate(address) || address.isLoopbackAddress()) {
      return true;
    }
    missing.note(
        HostName.of(address).bare()
            + " is "
            + kind.get()
            + ", and may hand out credentials; do not allow it unless you know it");
    return false;
  }
}
