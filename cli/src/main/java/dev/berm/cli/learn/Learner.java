package dev.berm.cli.learn;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.config.MergedSettings;
import dev.berm.core.os.Quantity;
import dev.berm.core.rules.FileRules;
import dev.berm.os.Diagnostics;
import dev.berm.session.ResolvedPolicy;
import dev.berm.workspace.overlay.ChangeStore;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Derives a policy from what a command is refused. */
public final class Learner {
  private static final int MAX_ROUNDS = 15;
  private static final int MAX_LISTED = 20;
  private static final int NOT_LEARNED = 1;

  /** The lines of the policy file, and what the user should be told about it. */
  public record Result(List<String> policy, List<String> remarks) {}

  private final ResolvedPolicy base;
  private final ProposalFilter filter;
  private final GrantProposer proposer;
  private final Diagnostics diagnostics;

  public Learner(ResolvedPolicy base, GrantApprover approver, Diagnostics diagnostics) {
    this.base = base;
    this.filter = new ProposalFilter(base);
    this.proposer = new GrantProposer(filter, approver, diagnostics);
    this.diagnostics = diagnostics;
  }

  /** Widens the policy until the command succeeds, and then trims it. */
  public Result byRunning(List<String> command) {
    try (TrialRunner runner = new TrialRunner(base, command, filter, diagnostics)) {
      Set<Set<Grant>> failed = new HashSet<>();
      Trial success = widen(runner, failed);
      Map<Grant, String> reasons = proposer.granted;
      PolicyMinimizer minimizer = new PolicyMinimizer(runner, reasons, failed, success);
      Trial last = minimizer.trim();
      reasons.keySet().retainAll(last.grants());

      List<String> notes = deniedYetSucceeded(last.accesses());
      minimizer.unproven.forEach(
          grant -> diagnostics.report("the trials ran out, so " + grant + " may be needless"));
      PolicyText text = new PolicyText(base);
      text.comment("Learned by berm learn from: " + last.accesses().command);
      text.grants(reasons, filter);
      text.section("Perhaps needless:", minimizer.unproven.stream().map(Grant::toString).toList());
      text.section("Not granted, and the command succeeded all the same:", notes);
      List<String> remarks = new ArrayList<>();
      notes.forEach(note -> remarks.add("not granted: " + note));
      remarks.add("the command succeeds with " + Quantity.count(reasons.size(), "grant"));
      remarks.add(describeHeldChanges(runner, last));
      return new Result(text.lines(), remarks);
    }
  }

  private Trial widen(TrialRunner runner, Set<Set<Grant>> failed) {
    for (int number = 1; ; number++) {
      Set<Grant> grants = proposer.granted.keySet();
      diagnostics.report("round " + number + ", with " + Quantity.count(grants.size(), "grant"));
      Trial trial = unlessCutShort(runner.run(grants));
      ObservedAccesses accesses = trial.accesses();
      if (trial.status() == 0 && (number == MAX_ROUNDS || !proposer.consider(trial.masked()))) {
        return trial;
      }
      runner.discard(trial);
      failed.add(trial.grants());
      if (trial.status() != 0) {
        diagnostics.report("the command failed with status " + trial.status());
        if (number == MAX_ROUNDS) {
          throw failure(
              trial,
              "the command still fails after %s rounds; grant the folders or hosts that it works through with flags, and learn again"
                  .formatted(MAX_ROUNDS));
        }
        // Probes are the last resort: they are many, and hardly ever the cause.
        List<MissingGrant> likely = new ArrayList<>(needs(accesses, false));
        likely.addAll(trial.masked());
        if (!proposer.consider(likely) && !proposer.consider(needs(accesses, true))) {
          throw failure(
              trial,
              "the command fails, and there is nothing more to propose; check that it works without Berm, and whether it needs a variable (--env)");
        }
      }
    }
  }

  static Trial unlessCutShort(Trial trial) {
    if (trial.cutShort()) {
      throw new BermException(
          Math.max(trial.status(), NOT_LEARNED),
          "learning was stopped; there is no policy, and the project is unchanged");
    }
    return trial;
  }

  private static List<MissingGrant> needs(ObservedAccesses accesses, boolean probes) {
    return accesses.needs().stream().filter(need -> need.probe() == probes).toList();
  }

  private BermException failure(Trial last, String problem) {
    List<String> details = new ArrayList<>();
    bounded(proposer.withheld(last.accesses(), true))
        .forEach(line -> details.add("  not granted: " + line));
    if (!proposer.granted.isEmpty()) {
      details.add(
          "  granted so far: "
              + String.join(" ", proposer.granted.keySet().stream().map(Grant::toString).toList()));
    }
    details.add("  There is no policy, and the project is unchanged. See: berm log " + last.id());
    return new BermException(NOT_LEARNED, problem, details);
  }

  /** Status 0 can hide a failure, so this lists what the successful round was still denied. */
  private List<String> deniedYetSucceeded(ObservedAccesses last) {
    List<MissingGrant> open =
        proposer.screen(
            Stream.concat(needs(last, false).stream(), last.missed().stream()).toList());
    List<String> lines = new ArrayList<>(proposer.withheld(last, false));
    open.forEach(need -> lines.add(need.grant() + ": " + need.why()));
    return bounded(lines);
  }

  private static List<String> bounded(List<String> lines) {
    return lines.size() <= MAX_LISTED
        ? lines
        : Stream.concat(
                lines.stream().limit(MAX_LISTED), Stream.of((lines.size() - MAX_LISTED) + " more"))
            .toList();
  }

  private String describeHeldChanges(TrialRunner runner, Trial last) {
    if (!ChangeStore.isWaiting(base.project(), last.id())) {
      runner.discard(last);
      return "the command changed nothing, so no changes are held";
    }
    return "the changes of the last successful round are held, and the others' were discarded; see berm diff %s, then berm apply or berm discard"
        .formatted(last.id());
  }

  /** Proposes a grant for each refusal of a past run. Nothing is run, so nothing is proven. */
  public Result fromLog(RunLog run) {
    MergedSettings settings = TrialRunner.withoutQuestions(base, base.policy().settings().all());
    ObservedAccesses accesses =
        new ObservedAccesses(ResolvedPolicy.of(base.host(), base.project(), settings), run);
    List<MissingGrant> needs =
        needs(accesses, false).stream().filter(need -> !isAllowedNow(need.grant())).toList();
    boolean more = true;
    for (int batch = 0; more && batch < MAX_ROUNDS; batch++) {
      more = proposer.consider(needs) && proposer.overflowed();
    }

    List<String> notes = bounded(proposer.withheld(accesses, false));
    PolicyText text = new PolicyText(base);
    text.comment(
        "Learned by berm learn from the refusals of run " + run.id() + ": " + accesses.command);
    text.comment("It adds to the options of that run, and has not been tried.");
    text.grants(proposer.granted, filter);
    text.section("Not granted:", notes);
    List<String> remarks = new ArrayList<>();
    notes.forEach(note -> remarks.add("not granted: " + note));
    if (more) {
      remarks.add("there were too many refusals to take them all; see: berm log " + run.id());
    }
    if (!accesses.traced) {
      remarks.add("that run had no --trace, so its log holds no refused files");
    }
    remarks.add(
        Quantity.count(proposer.granted.size(), "grant")
            + ", untried: the command may need more, or less; to find out, use: berm learn -- COMMAND");
    return new Result(text.lines(), remarks);
  }

  private boolean isAllowedNow(Grant grant) {
    FileRules rules = base.policy().files().rules();
    return grant.isFile() && grant.decide(rules, grant.path()).allowed();
  }
}
