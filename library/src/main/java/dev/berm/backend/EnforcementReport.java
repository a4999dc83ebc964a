package dev.berm.backend;

import dev.berm.BermException;
import dev.berm.core.linux.AppliedLimit;
import dev.berm.core.rules.Limit;
import dev.berm.os.Diagnostics;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What a backend found that it enforces in one sandbox, and what it does not. */
public final class EnforcementReport {
  private final List<AppliedLimit> limits = new ArrayList<>();
  private final Map<Limit.Kind, BermException> unmet = new TreeMap<>();
  private final Map<Feature, String> gaps = new TreeMap<>();
  private final List<String> notes = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();
  private final List<String> notices = new ArrayList<>();
  private String mechanisms = "";
  private int landlockAbi;
  private volatile @Nullable Diagnostics diagnostics;

  /** Names the mechanisms in one line. The ABI is 0 where no Landlock applies. */
  public void describe(String mechanisms, int abi) {
    this.mechanisms = mechanisms;
    landlockAbi = abi;
  }

  /** Has each limit applied. Those for which that throws are kept, to be refused by name. */
  public void apply(List<Limit> wanted, Function<Limit, AppliedLimit> means) {
    for (Limit limit : wanted) {
      try {
        limits.add(means.apply(limit));
      } catch (BermException e) {
        unmet.put(limit.kind(), e);
      }
    }
  }

  /** Only a gap that docs/backends.md lists for the backend, which naming it accepts. */
  public void gap(Feature feature, String text) {
    gaps.merge(feature, text, (first, next) -> first.contains(next) ? first : first + "; " + next);
  }

  /** For the plan and the log. */
  public void note(String text) {
    notes.add(text);
  }

  /** For a protection that does not hold. It is also said at each launch. */
  public void warn(String text) {
    warnings.add(text);
  }

  /** For work that goes differently here. It is also said once for each project. */
  public void inform(String text) {
    Diagnostics live = diagnostics;
    if (live == null) {
      notices.add(text);
    } else {
      live.report(text);
    }
  }

  /** Call this after the launch. From then on, the user gets each notice at once. */
  public void informDirectly(Diagnostics live) {
    diagnostics = live;
  }

  public String mechanisms() {
    return mechanisms;
  }

  public int landlockAbi() {
    return landlockAbi;
  }

  public List<AppliedLimit> limits() {
    return List.copyOf(limits);
  }

  /** Why one of the policy's limits is not held. */
  public Optional<BermException> unmet(Limit limit) {
    return Optional.ofNullable(unmet.get(limit.kind()));
  }

  public Map<Feature, String> gaps() {
    return Collections.unmodifiableMap(gaps);
  }

  public List<String> notes() {
    return List.copyOf(notes);
  }

  public List<String> warnings() {
    return List.copyOf(warnings);
  }

  public List<String> notices() {
    return List.copyOf(notices);
  }
}
