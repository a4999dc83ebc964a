package dev.berm.workspace.gate;

import dev.berm.audit.RefusalFile;
import dev.berm.audit.RemedyText;
import dev.berm.config.PolicyKey;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Remedy;
import dev.berm.core.rules.RuleDecision;
import java.nio.file.Files;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;

/**
 * The writes that failed for lack of a grant. The agent is told at once, and the user if the run
 * fails. Thread-safe.
 */
public final class RefusedWrites {
  private static final int MAX_KEPT = 256;

  private final FilePath home;
  private final Supplier<FileRules> present;
  private final RefusalFile refusals;

  /** For each path, whether it was to be opened. Any other call changes its folder. */
  private final Map<FilePath, Boolean> opens = new LinkedHashMap<>();

  RefusedWrites(FilePath home, Supplier<FileRules> present, RefusalFile refusals) {
    this.home = home;
    this.present = present;
    this.refusals = refusals;
  }

  /**
   * For a path outside the writable roots. What the agent is told never depends on your disk, or it
   * could learn which paths exist there.
   *
   * @param found false if a folder on the way is absent inside
   */
  void outside(FilePath path, boolean isOpen, boolean found) {
    if (isProbe(path) || !add(path, isOpen) || Plan.isProcOrDev(path) || !(isOpen || found)) {
      return;
    }
    RuleDecision decision =
        present.get().mayWrite(home.within(path.parent()) ? path : path.parent());
    if (!decision.allowed()) {
      refusals.add(RemedyText.forAgent("writing " + path, decision), true);
    }
  }

  /** Programs try these, and do without. */
  private boolean isProbe(FilePath path) {
    return path.names().contains("__pycache__")
        || path.within(FilePath.of("/sys"))
        || (path.within(home) && path.relativeTo(home).startsWith(".cache/"));
  }

  synchronized boolean add(FilePath path, boolean isOpen) {
    return opens.size() < MAX_KEPT && opens.putIfAbsent(path, isOpen) == null;
  }

  public synchronized void clear() {
    opens.clear();
  }

  public synchronized boolean contains(FilePath path) {
    return opens.containsKey(path);
  }

  /** Those that you could have made and that a grant would allow, each with that grant. */
  public synchronized Map<FilePath, RuleDecision> grantable() {
    Map<FilePath, RuleDecision> found = new LinkedHashMap<>();
    FileRules rules = present.get();
    opens.forEach((path, isOpen) -> {
      boolean itself =
          Stat.exists(path) && (isOpen || Stat.isFolder(path) || rules.hasDenialAt(path));
      ResolvedPath subject = ResolvedPath.of(itself ? path : path.parent());
      RuleDecision decision = rules.mayWrite(subject.real());
      if (decision.remedy().isPresent()
          && !Plan.isProcOrDev(subject.real())
          && !home.within(subject.real())
          && !rules.mayRedirect(subject)
          && Files.isWritable(subject.real().nio())) {
        // A link outside is absent inside, unless the grant goes through it.
        Remedy grant = PolicyKey.WRITE.remedy((itself ? path : path.parent()).toString());
        found.put(path, RuleDecision.deny(decision.rule(), grant));
      }
    });
    return found;
  }
}
