package dev.berm.cli.learn;

import dev.berm.BermException;
import dev.berm.config.PolicyKey;
import dev.berm.core.os.FilePath;
import dev.berm.core.rules.FileRules;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Removes the grants that the command can do without. Each removal is tested by a run, since the
 * trace shows what was used and not what was needed.
 */
final class PolicyMinimizer {
  private static final int MAX_TRIALS = 30;

  /** Grants that stay only because the trials ran out. */
  final List<Grant> unproven = new ArrayList<>();

  private final TrialRunner runner;
  private final Map<Grant, String> reasons;
  private final Set<Set<Grant>> failed;
  private Trial best;
  private int trials;

  /**
   * @param reasons gains an entry for each narrower grant
   * @param failed sets of grants that are known not to be enough
   */
  PolicyMinimizer(
      TrialRunner runner, Map<Grant, String> reasons, Set<Set<Grant>> failed, Trial success) {
    this.runner = runner;
    this.reasons = reasons;
    this.failed = failed;
    this.best = success;
  }

  /** Returns the last round that succeeded, whose changes are the only ones left held. */
  Trial trim() {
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
      runner.discard(best);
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
    runner.diagnostics.report("trying the command " + how);
    Trial trial = Learner.unlessCutShort(runner.run(grants));
    List<Grant> accepted = best.masked().stream().map(MissingGrant::grant).toList();
    boolean works =
        trial.status() == 0
            && trial.masked().stream().map(MissingGrant::grant).allMatch(accepted::contains);
    runner.diagnostics.report(works ? "that works too" : "that is not enough");
    runner.discard(works ? best : trial);
    if (works) {
      best = trial;
    } else {
      failed.add(grants);
    }
    return works;
  }

  private List<Grant> usedPartsOf(Grant grant) {
    ObservedAccesses accesses = best.accesses();
    if (!grant.isFile()) {
      // A name that was only looked up may be needed all the same, which the trial will show.
      return grant.key() != PolicyKey.ALLOW
              || accesses.connectedBy.contains(PolicyKey.ALLOW.line(grant.value()))
          ? List.of(grant)
          : List.of();
    }
    FilePath real = grant.real();
    List<Grant> parts = new ArrayList<>();
    if (grant.key() == PolicyKey.WRITE) {
      PathGeneralizer.narrow(real, accesses.changed, accesses.changed)
          .forEach(path -> parts.add(part(grant, PolicyKey.WRITE, path)));
    }
    NavigableSet<FilePath> read = new TreeSet<>(accesses.read);
    FileRules rules = runner.base.policy().files().rules();
    read.removeIf(path ->
        !path.within(real)
            || rules.mayRead(path).allowed()
            || parts.stream().anyMatch(part -> part.includes(part(grant, PolicyKey.READ, path))));
    // A folder above a grant can be looked up without one of its own.
    read.removeIf(path ->
        !accesses.listed.contains(path)
            && parts.stream()
                .anyMatch(part -> part.path().within(part(grant, PolicyKey.READ, path).path())));
    PathGeneralizer.narrow(real, read, accesses.listed)
        .forEach(path -> parts.add(part(grant, PolicyKey.READ, path)));
    // A grant of an exact path can override a denial that its folder's grant does not.
    if (!parts.stream().allMatch(part -> part.equals(grant) || runner.filter.of(part).isFree())) {
      return List.of(grant);
    }
    for (Grant part : parts) {
      reasons.putIfAbsent(
          part, "the command " + (part.key() == PolicyKey.READ ? "reads it" : "writes it"));
    }
    return parts;
  }

  /** A grant of part of a granted folder, written through the same symlinks. */
  private static Grant part(Grant whole, PolicyKey key, FilePath real) {
    return Grant.of(key, whole.path().resolve(real.relativeTo(whole.real())));
  }
}
