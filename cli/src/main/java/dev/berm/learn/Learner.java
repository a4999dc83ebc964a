package dev.berm.learn;

import dev.berm.BermException;
import dev.berm.audit.PastRun;
import dev.berm.changes.Held;
import dev.berm.policy.FileRules;
import dev.berm.run.Setup;
import dev.berm.settings.Key;
import dev.berm.settings.Layers;
import dev.berm.text.Quantity;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Derives a policy from what a command is refused. */
public final class Learner {
  private static final int MAX_ROUNDS = 15;
  private static final int MAX_LISTED = 20;
  private static final int NOT_LEARNED = 1;

  private final Setup base;
  private final Screen screen;
  private final Widening widening;
  private final Consumer<String> say;

  public Learner(Setup base, Consent consent, Consumer<String> say) {
    this.base = base;
    this.screen = new Screen(base);
    this.widening = new Widening(screen, consent, say);
    this.say = say;
  }

  /** Widens the policy until the command succeeds, and then trims it. */
  public Lesson byRunning(List<String> command) {
    try (Rounds rounds = new Rounds(base, command, screen, say)) {
      Set<Set<Grant>> failed = new HashSet<>();
      Round success = widen(rounds, failed);
      Map<Grant, String> reasons = new HashMap<>(widening.granted);
      Trimming trimming = new Trimming(base, rounds, screen, reasons, failed, success, say);
      Round last = trimming.trim();
      reasons.keySet().retainAll(last.grants());
      widening.granted.clear();
      widening.granted.putAll(reasons);

      List<String> notes = doneWithout(last.evidence());
      trimming.unproven.forEach(
          grant -> say.accept("the trials ran out, so " + grant + " may be needless"));
      PolicyText text = new PolicyText(base);
      text.comment("Learned by berm learn from: " + last.evidence().command);
      text.grants(reasons, screen);
      text.section("Perhaps needless:", trimming.unproven.stream().map(Grant::toString).toList());
      text.section("Not granted, and the command succeeded all the same:", notes);
      List<String> remarks = new ArrayList<>();
      notes.forEach(note -> remarks.add("not granted: " + note));
      remarks.add("the command succeeds with " + Quantity.count(reasons.size(), "grant"));
      remarks.add(fateOfChanges(rounds, last));
      return new Lesson(text.lines(), remarks);
    }
  }

  private Round widen(Rounds rounds, Set<Set<Grant>> failed) {
    for (int number = 1; ; number++) {
      Set<Grant> grants = widening.granted.keySet();
      say.accept("round " + number + ", with " + Quantity.count(grants.size(), "grant"));
      Round round = unlessCutShort(rounds.run(grants));
      Evidence evidence = round.evidence();
      if (round.status() == 0 && (number == MAX_ROUNDS || !widening.consider(round.masked()))) {
        return round;
      }
      rounds.discard(round);
      failed.add(round.grants());
      if (round.status() != 0) {
        say.accept("the command failed with status " + round.status());
        if (number == MAX_ROUNDS) {
          throw failure(
              round,
              "the command still fails after "
                  + MAX_ROUNDS
                  + " rounds; grant the folders or hosts that it works through with flags, and learn again");
        }
        // Probes are the last resort: they are many, and hardly ever the cause.
        if (!widening.consider(
                Stream.concat(needs(evidence, false).stream(), round.masked().stream()).toList())
            && !widening.consider(needs(evidence, true))) {
          throw failure(
              round,
              "the command fails, and there is nothing more to propose; check that it works without Berm, and whether it needs a variable (--env)");
        }
      }
    }
  }

  static Round unlessCutShort(Round round) {
    if (round.cutShort()) {
      throw new BermException(
          Math.max(round.status(), NOT_LEARNED),
          "learning was stopped; there is no policy, and the project is unchanged");
    }
    return round;
  }

  private static List<Need> needs(Evidence evidence, boolean probes) {
    return evidence.needs().stream().filter(need -> need.probe() == probes).toList();
  }

  private BermException failure(Round last, String problem) {
    List<String> details = new ArrayList<>();
    bounded(widening.withheld(last.evidence(), true))
        .forEach(line -> details.add("  not granted: " + line));
    if (!widening.granted.isEmpty()) {
      details.add(
          "  granted so far: "
              + String.join(" ", widening.granted.keySet().stream().map(Grant::toString).toList()));
    }
    details.add("  There is no policy, and the project is unchanged. See: berm log " + last.id());
    return new BermException(NOT_LEARNED, problem, details);
  }

  /** An exit status can hide a failure, so the user is told what the command went without. */
  private List<String> doneWithout(Evidence last) {
    List<Need> open =
        widening.sift(Stream.concat(needs(last, false).stream(), last.missed().stream()).toList());
    List<String> lines = new ArrayList<>(widening.withheld(last, false));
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

  private String fateOfChanges(Rounds rounds, Round last) {
    if (!Held.isWaiting(base.project(), last.id())) {
      rounds.discard(last);
      return "the command changed nothing, so no changes are held";
    }
    return "the changes of the last successful round are held, and the others' were discarded; see berm diff "
        + last.id()
        + ", then berm apply or berm discard";
  }

  /** Proposes a grant for each refusal of a past run. Nothing is run, so nothing is proven. */
  public Lesson fromLog(PastRun run) {
    Layers layers = Rounds.withoutQuestions(base, base.policy().layers().settings());
    Evidence evidence = new Evidence(Setup.of(base.host(), base.project(), layers), run);
    List<Need> needs =
        needs(evidence, false).stream().filter(need -> !isAllowedNow(need.grant())).toList();
    boolean more = true;
    for (int batch = 0; more && batch < MAX_ROUNDS; batch++) {
      more = widening.consider(needs) && widening.overflowed();
    }

    List<String> notes = bounded(widening.withheld(evidence, false));
    PolicyText text = new PolicyText(base);
    text.comment(
        "Learned by berm learn from the refusals of run " + run.id() + ": " + evidence.command);
    text.comment("It adds to the options of that run, and has not been tried.");
    text.grants(widening.granted, screen);
    text.section("Not granted:", notes);
    List<String> remarks = new ArrayList<>();
    notes.forEach(note -> remarks.add("not granted: " + note));
    if (more) {
      remarks.add("there were too many refusals to take them all; see: berm log " + run.id());
    }
    if (!evidence.traced) {
      remarks.add("that run had no --trace, so its log holds no refused files");
    }
    remarks.add(
        Quantity.count(widening.granted.size(), "grant")
            + ", untried: the command may need more, or less; to have that found out, use: berm learn -- COMMAND");
    return new Lesson(text.lines(), remarks);
  }

  private boolean isAllowedNow(Grant grant) {
    FileRules rules = base.policy().files().rules();
    return grant.isFile()
        && (grant.key() == Key.READ ? rules.mayRead(grant.path()) : rules.mayWrite(grant.path()))
            .allowed();
  }
}
