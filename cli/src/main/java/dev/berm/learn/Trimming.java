package dev.berm.learn;

import dev.berm.BermException;
import dev.berm.policy.FileRules;
import dev.berm.run.Setup;
import dev.berm.settings.Key;
import dev.berm.text.FilePath;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;

/** Takes from a policy that works whatever the command can do without, and proves each step. */
final class Trimming {
  private static final int MAX_TRIALS = 30;

  /** Grants that stay only because the trials ran out. */
  final List<Grant> unproven = new ArrayList<>();

  private final Setup base;
  private final Rounds rounds;
  private final Screen screen;
  private final Map<Grant, String> reasons;
  private final Set<Set<Grant>> failed;
  private final Consumer<String> say;
  private Round best;
  private int trials;

  /**
   * @param reasons gains an entry for each narrower grant
   * @param failed sets of grants that are known not to be enough
   */
  Trimming(
      Setup base,
      Rounds rounds,
      Screen screen,
      Map<Grant, String> reasons,
      Set<Set<Grant>> failed,
      Round success,
      Consumer<String> say) {
    this.base = base;
    this.rounds = rounds;
    this.screen = screen;
    this.reasons = reasons;
    this.failed = failed;
    this.best = success;
    this.say = say;
  }

  /** Returns the last round that succeeded, whose changes are the only ones left held. */
  Round trim() {
    try {
      Map<Grant, List<Grant>> narrower = new TreeMap<>(Grant.WIDEST_FIRST);
      best.grants().forEach(grant -> narrower.put(grant, usedPartsOf(grant)));
      narrower.entrySet().removeIf(entry -> entry.getValue().equals(List.of(entry.getKey())));
      if (!narrower.isEmpty() && !attempt(narrower, "with only what it used")) {
        narrower.forEach((grant, parts) -> {
          if (!parts.isEmpty()) {
            attempt(Map.of(grant, parts), "with less than " + grant);
          }
        });
      }
      for (Grant grant : best.grants().stream().sorted(Grant.WIDEST_FIRST).toList()) {
        if (trials == MAX_TRIALS) {
          unproven.add(grant);
        } else {
          attempt(Map.of(grant, List.of()), "without " + grant);
        }
      }
      return best;
    } catch (BermException e) {
      rounds.discard(best);
      throw e;
    }
  }

  /** Puts other grants in place of some, and keeps that if the command still succeeds. */
  private boolean attempt(Map<Grant, List<Grant>> changes, String how) {
    Set<Grant> grants = new HashSet<>(best.grants());
    grants.removeAll(changes.keySet());
    changes.values().forEach(grants::addAll);
    if (failed.contains(grants) || trials == MAX_TRIALS) {
      return false;
    }
    trials++;
    say.accept("trying the command " + how);
    Round trial = Learner.unlessCutShort(rounds.run(grants));
    List<Grant> accepted = best.masked().stream().map(Need::grant).toList();
    boolean works =
        trial.status() == 0
            && trial.masked().stream().map(Need::grant).allMatch(accepted::contains);
    say.accept(works ? "that works too" : "that is not enough");
    rounds.discard(works ? best : trial);
    if (works) {
      best = trial;
    } else {
      failed.add(grants);
    }
    return works;
  }

  private List<Grant> usedPartsOf(Grant grant) {
    Evidence evidence = best.evidence();
    if (!grant.isFile()) {
      // A name that was only looked up may be needed all the same, which the trial will show.
      return grant.key() != Key.ALLOW
              || evidence.connectedBy.contains(Key.ALLOW.line(grant.value()))
          ? List.of(grant)
          : List.of();
    }
    FilePath real = grant.real();
    List<Grant> parts = new ArrayList<>();
    if (grant.key() == Key.WRITE) {
      Folding.narrow(real, evidence.changed, evidence.changed)
          .forEach(path -> parts.add(part(grant, Key.WRITE, path)));
    }
    NavigableSet<FilePath> read = new TreeSet<>(evidence.read);
    FileRules rules = base.policy().files().rules();
    read.removeIf(path ->
        !path.within(real)
            || rules.mayRead(path).allowed()
            || parts.stream().anyMatch(part -> part.includes(part(grant, Key.READ, path))));
    // A folder above a grant can be looked up without one of its own.
    read.removeIf(path ->
        !evidence.listed.contains(path)
            && parts.stream()
                .anyMatch(part -> part.path().within(part(grant, Key.READ, path).path())));
    Folding.narrow(real, read, evidence.listed)
        .forEach(path -> parts.add(part(grant, Key.READ, path)));
    // A grant of the very path can open more than one of its folder does.
    if (!parts.stream()
        .allMatch(part -> part.equals(grant) || screen.of(part).level() == Verdict.Level.FREE)) {
      return List.of(grant);
    }
    parts.forEach(part ->
        reasons.putIfAbsent(
            part, "the command " + (part.key() == Key.READ ? "reads it" : "writes it")));
    return parts;
  }

  /** Spelled through the same links as the whole. */
  private static Grant part(Grant whole, Key key, FilePath real) {
    return Grant.of(key, whole.path().resolve(real.relativeTo(whole.real())));
  }
}
