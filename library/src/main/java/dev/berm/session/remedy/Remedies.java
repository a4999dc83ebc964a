package dev.berm.session.remedy;

import dev.berm.audit.AuditLog;
import dev.berm.config.PolicyKey;
import dev.berm.config.Profiles;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.SettingSource;
import dev.berm.network.NetworkAudit;
import dev.berm.network.NetworkAudit.Refusal;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.LiveGrant;
import dev.berm.policy.agent.AgentFolder;
import dev.berm.policy.agent.ResumeCommand;
import dev.berm.session.ResolvedPolicy;
import dev.berm.session.RunRequest;
import dev.berm.session.RunResult;
import dev.berm.session.Session;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.state.ShownNotices;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.stream.Stream;

/** Turns all that one run was refused into the one command that would succeed. */
public final class Remedies {

  private final HostEnvironment host;
  private final EffectivePolicy policy;

  private final AuditLog log;
  private final RunRequest request;
  private final RefusedHosts hosts;
  private final Project project;
  private final NetworkAudit traffic;

  private final List<AgentFolder> agents;
  private final long started = System.currentTimeMillis() * 1_000_000;
  private final Set<LiveGrant> granted = new CopyOnWriteArraySet<>();

  /** Starts to watch the clients whose connections are refused. */
  public Remedies(ResolvedPolicy resolved, RunRequest request, AuditLog log, NetworkAudit traffic) {
    this.host = resolved.host();
    this.policy = resolved.policy();

    this.log = log;
    this.project = resolved.project();
    this.traffic = traffic;
    this.request = request;
    this.agents = resolved.agentFolders();
    this.hosts = new RefusedHosts(host, project, policy, log.id(), request.command());
    if (!resolved.project().isHosted()) {
      traffic.observe(hosts);
    }
  }

  /**
   * What the user is told after a run.
   *
   * @param summary what was refused, each with its own remedy
   * @param retry if the command failed, the one that would succeed, after any warning about it
   * @param resume the command that goes on with an agent's conversation, unless the retry does
   */
  public record Advice(List<String> summary, List<String> retry, Optional<String> resume) {}

  /** Call this when the gateway has closed, and so has logged its last refusal. */
  public Advice afterRun(Session session, MissedFiles missed, boolean failed) {
    List<String> summary = new ArrayList<>(missed.lines());
    session.tracer().ifPresent(tracer -> summary.addAll(tracer.summary(log.id(), failed)));
    summary.replaceAll(session.secrets()::replaceWithPlaceholders);
    summary.addAll(traffic.failures());
    List<Refusal> unseen = withoutRepeats(traffic.refusals());
    List<Refusal> refusals = failed ? hosts.withPorts(traffic.refusals(), project.root()) : unseen;
    summary.addAll(RunResult.lines(refusals, log.id()));
    MissingGrants missing = new MissingGrants();
    if (!refusals.isEmpty() && !request.command().isEmpty()) {
      Profiles.toolchainOf(request.command().getFirst())
          .filter(name -> !policy.profiles().contains(name))
          .ifPresent(name -> {
            summary.add(
                "--profile "
                    + name
                    + " brings in your registry and its cache; berm init saves it in berm.toml");
            missing.add(PolicyKey.PROFILES, name);
          });
    }
    Optional<List<String>> resuming = resuming();
    Optional<String> resume =
        resuming
            .flatMap(words -> commandWith(List.of(), words))
            .map(line -> "to resume in the sandbox: " + line);
    if (!failed || request.command().isEmpty()) {
      return new Advice(summary, List.of(), resume);
    }
    addTo(missing, session, refusals, request.command(), missed);
    List<String> retry = new ArrayList<>(missing.notes());
    if (missing.grants().isEmpty()) {
      return new Advice(summary, retry, resume);
    }
    retry.add(rerun(missing, resuming.orElse(request.command())));
    return new Advice(summary, retry, Optional.empty());
  }

  private Optional<List<String>> resuming() {
    Optional<List<String>> words = Optional.empty();
    for (int i = 0; words.isEmpty() && i < agents.size(); i++) {
      words = ResumeCommand.after(agents.get(i).agent(), request.command(), project, started);
    }
    return words;
  }

  /**
   * Leaves out the hosts that the same program was refused last time too, such as its telemetry. A
   * refused request or secret is always told.
   */
  private List<Refusal> withoutRepeats(List<Refusal> refusals) {
    if (request.command().isEmpty()) {
      return refusals;
    }
    String topic = "refused to " + request.command().getFirst() + " ";
    List<String> keys = new ArrayList<>();
    for (Refusal refusal : refusals) {
      keys.add(topic + refusal.target());
    }
    Set<String> unseen = new HashSet<>(ShownNotices.unseen(project, topic, keys));
    List<Refusal> kept = new ArrayList<>();
    for (Refusal refusal : refusals) {
      boolean isHost =
          !refusal.target().contains(" ")
              && refusal.decision().rule().layer() != SettingSource.MANDATORY;
      if (!isHost || unseen.contains(topic + refusal.target())) {
        kept.add(refusal);
      }
    }
    return kept;
  }

  private void addTo(
      MissingGrants missing,
      Session session,
      List<Refusal> refusals,
      List<String> command,
      MissedFiles missed) {
    RefusedFiles files =
        new RefusedFiles(host, session.files().rules(), policy.files().hidden(), project.root());
    hosts.addTo(missing, files, refusals, command);
    if (missed.signing()) {
      missing.addSshAgent(List.of());
    }
    if (missed.engine()) {
      missing.add(PolicyKey.CONTAINERS, "");
    }
    missed.grants().forEach(path -> files.add(missing, path));
    // A trace cannot tell the commands of a live sandbox apart.
    if (!request.command().isEmpty()) {
      session
          .tracer()
          .ifPresent(tracer -> tracer.remedies().forEach(path -> files.add(missing, path)));
    }
  }

  /** A command that starts the run again also has what the user has granted since the launch. */
  public void noteChange(LiveGrant grant, boolean allows) {
    if (allows) {
      granted.add(grant);
    } else {
      granted.removeIf(grant::takesBack);
    }
  }

  /** How to start the run again with grants that it takes only at launch. */
  public String restart(List<LiveGrant> grants) {
    return commandWith(words(grants), request.command())
        .map(line -> "run: " + line)
        .orElse("start it again with: " + TerminalEscaper.command(words(grants)));
  }

  private static List<String> words(Collection<LiveGrant> grants) {
    return grants.stream().flatMap(it -> Stream.of(it.kind().flag(), it.value())).toList();
  }

  private Optional<String> commandWith(List<String> options, List<String> command) {
    // A conversation that is resumed by its id finds its held changes without --continue.
    boolean resumes = !command.equals(request.command());
    return request
        .options()
        .filter(_ -> !command.isEmpty())
        .map(own ->
            own.stream()
                .filter(word -> !(resumes && word.startsWith(RunRequest.CONTINUE)))
                .toList())
        .map(own -> join(List.of("run"), own, words(granted), options, List.of("--"), command))
        .flatMap(new PastedCommand(host, log::redact)::berm);
  }

  private String rerun(MissingGrants missing, List<String> command) {
    PastedCommand pasted = new PastedCommand(host, log::redact);
    String prefix =
        missing.has(PolicyKey.SSH_AGENT) ? pasted.sshAgentPrefix(missing.sshKeys()) : "";
    return commandWith(missing.words(), command)
        .map(line -> "to allow that and try again: " + prefix + line)
        .orElse("to allow that, run it again with: " + TerminalEscaper.command(missing.words()));
  }

  /**
   * The last lines after {@code berm exec}, in a sandbox that goes on.
   *
   * @param arguments the words after "berm" that ran the command
   */
  public List<String> afterExec(
      Session session,
      List<Refusal> refusals,
      List<String> command,
      List<String> arguments,
      boolean failed) {
    MissedFiles missed = MissedFiles.take(session, command, failed);
    MissingGrants missing = new MissingGrants();
    if (failed) {
      addTo(missing, session, hosts.withPorts(refusals, project.root()), command, missed);
    }
    hosts.forget();
    List<String> lines = join(missed.lines(), missing.notes());
    if (missing.has(PolicyKey.SSH_AGENT)
        || missing.has(PolicyKey.PRIVATE)
        || missing.has(PolicyKey.PUSH)
        || missing.has(PolicyKey.CONTAINERS)) {
      lines.add(
          "to allow that, end the sandbox with berm down, and add to its berm up: "
              + TerminalEscaper.command(missing.words()));
    } else if (!missing.grants().isEmpty()) {
      PastedCommand pasted = new PastedCommand(host, log::redact);
      StringJoiner steps = new StringJoiner(" && ");
      for (MissingGrants.Grant grant : missing.grants()) {
        List<String> what = grant.key() == PolicyKey.ALLOW ? List.of(grant.value()) : grant.words();
        pasted.berm(join(List.of("allow"), what, List.of(log.id()))).ifPresent(steps::add);
      }
      lines.add(
          pasted
              .berm(arguments)
              .map(again -> "to allow that and try again: " + steps + " && " + again)
              .orElse("to allow that: " + steps));
    }
    return lines;
  }

  @SafeVarargs
  private static List<String> join(List<String>... parts) {
    List<String> all = new ArrayList<>();
    for (List<String> part : parts) {
      all.addAll(part);
    }
    return all;
  }
}
