package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.audit.RunLog;
import dev.berm.config.DidYouMean;
import dev.berm.config.PolicyKey;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.files.RootFolder;
import dev.berm.session.ResolvedPolicy;
import dev.berm.session.control.RunControl;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** {@code berm why}. */
record WhyCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  private static final List<String> QUESTIONS = List.of("read", "write", "host");

  /** The opposite is the policy line that would deny what is allowed. */
  private record Answer(
      String target, RuleDecision decision, String opposite, Optional<String> note) {}

  static final List<Option> OPTIONS = Option.policyAnd(Option.JSON);

  @Override
  public int run() {
    List<String> words =
        arguments.words(2, 2, "why [OPTIONS] read PATH | write PATH | host HOST[:PORT]");
    String question = words.getFirst();
    if (!QUESTIONS.contains(question)) {
      throw new BermException(
          "cannot explain \"" + question + "\"; " + DidYouMean.suggest(question, QUESTIONS));
    }
    ResolvedPolicy resolved = ResolvedPolicy.of(host, arguments.request(List.of()));
    Answer answer =
        question.equals("host")
            ? aboutHost(resolved.policy(), words.get(1))
            : inLiveRun(
                aboutFile(resolved, question.equals("write"), words.get(1)),
                question.equals("write"));
    RuleDecision decision = answer.decision;
    if (!decision.allowed() && !question.equals("host") && !resolved.backend().hasMounts()) {
      console.say(
          "this is the policy's answer; see berm plan for the gaps of the %s backend"
              .formatted(resolved.backend().name()));
    }
    if (arguments.has(Option.JSON)) {
      Map<String, Object> report =
          Json.object("version", 1, "action", question, "target", answer.target);
      report.putAll(AuditLog.describe(decision));
      if (decision.allowed()) {
        report.put("line", answer.opposite);
      }
      answer.note.ifPresent(note -> report.put("note", note));
      console.printJson(report);
    } else {
      console.print(
          (decision.allowed() ? "allowed: " : "denied: ") + question + " " + answer.target);
      console.print("  rule: " + decision.rule());
      console.print(
          decision.allowed()
              ? "  to deny it: " + answer.opposite
              : "  to allow it: " + remedy(decision));
      answer.note.ifPresent(note -> console.print("  note: " + note));
    }
    return decision.allowed() ? 0 : 1;
  }

  /** Where berm allow or berm deny has changed a live run's answer, that one counts. */
  private Answer inLiveRun(Answer atLaunch, boolean write) {
    if (arguments.runOptions().stream().anyMatch(word -> !word.startsWith(Option.PROJECT + "="))) {
      return atLaunch; // the question is about a run with those options
    }
    for (RunLog run : new RunSelector(host, arguments).liveOfProject()) {
      try {
        Optional<RuleDecision> now =
            new RunControl(run).decide(FilePath.of(atLaunch.target), write);
        if (now.isPresent()) {
          String note =
              "this is about the live run %s; a new run is %s"
                  .formatted(run.id(), atLaunch.decision.allowed() ? "allowed" : "denied");
          return new Answer(atLaunch.target, now.get(), atLaunch.opposite, Optional.of(note));
        }
      } catch (BermException e) {
        console.say(e.getMessage());
      }
    }
    return atLaunch;
  }

  private static String remedy(RuleDecision decision) {
    String otherwise =
        decision.rule().layer() == SettingSource.MANDATORY ? "no setting can" : "remove that rule";
    return decision
        .remedy()
        .map(remedy -> remedy.brief() + ", or in a policy file " + remedy.line())
        .orElse(otherwise);
  }

  private static Answer aboutHost(EffectivePolicy policy, String text) {
    Endpoint to;
    try {
      to = Endpoint.written(text).orPort(443);
    } catch (IllegalArgumentException e) {
      throw new BermException(String.valueOf(e.getMessage()));
    }
    RuleDecision decision = policy.network().mayConnect(to);
    boolean named = decision.allowed() && to.host().address().isEmpty() && !to.host().isLocal();
    Optional<String> note =
        Optional.of("its address is checked on connecting; a private one needs --allow-private")
            .filter(_ -> named);
    if (decision.allowed() && policy.requests().governs(to)) {
      note =
          Optional.of(
              "it takes only the requests that match a [[network.http]] rule; berm plan lists them");
    }
    return new Answer(to.toString(), decision, PolicyKey.DENY.line(to.toString()), note);
  }

  private static Answer aboutFile(ResolvedPolicy resolved, boolean write, String text) {
    HostEnvironment host = resolved.host();
    FilePath path =
        ResolvedPath.of(host.folder(), host.expand(text.equals("~") ? "~/" : text)).real();
    if (Plan.isProcOrDev(path)) {
      return new Answer(
          path.toString(),
          RuleDecision.deny(
              RuleSource.mandatory("the host's devices and processes are out of reach")),
          "",
          Optional.of("this is about your file; the sandbox has its own /dev and /proc"));
    }
    FileRules rules = resolved.policy().files().rules();
    RuleDecision decision = write ? rules.mayWrite(path) : rules.mayRead(path);
    Optional<Mount> mount = resolved.plan().mountHolding(path);
    Optional<String> note =
        mount
            .filter(above -> !decision.allowed() || above.kind() == Mount.Kind.GENERATED)
            .flatMap(above -> instead(above, write));
    RootFolder root = resolved.policy().files().rootFolder().orElse(null);
    if (root != null
        && mount.isEmpty()
        && rules.effectiveRule(path).equals(FileRules.UNGRANTED)
        && root.has(path)) {
      note = Optional.of("this is about your file; the sandbox has the one in " + root.path());
    }
    if (write
        && rules.effectiveRule(path).isDefaultProtection()
        && mount.filter(above -> above.kind() == Mount.Kind.WRITE).isPresent()) {
      note =
          Optional.of(
              "trusted content and git's harmless settings land at once; other content is held for berm apply --protected");
    }
    if (decision.remedy().isPresent() && !Stat.exists(path)) {
      note =
          Optional.of(
              note.map(first -> first + "; ").orElse("")
                  + "a grant needs a path that exists, so create it first, or grant its folder");
    }
    return new Answer(
        path.toString(),
        decision,
        (write ? PolicyKey.PROTECT : PolicyKey.HIDE).line(path.toString()),
        note);
  }

  /** What the sandbox sees in place of a denied file. */
  private static Optional<String> instead(Mount mount, boolean write) {
    return switch (mount.kind()) {
      case PRIVATE, TEMPORARY, GENERATED ->
          Optional.of("this is about your file; the sandbox has its own " + mount.path());
      case CACHE_OVERLAY ->
          Optional.of("a write succeeds inside, and stays in the project's private layer")
              .filter(_ -> write);
      case EMPTY_FILE ->
          Optional.of(
              mount.source().isEmpty()
                  ? "the sandbox sees an empty file"
                  : "the sandbox sees a copy without your secrets");
      default -> Optional.empty();
    };
  }
}
