package dev.berm.policy.files;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.policy.setup.SetupFinding;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** What {@link AgentSetupGrants} found of the user's set-up, beyond the file rules. */
public final class AgentSetup {
  /** For each file with keys, its copy with placeholders. */
  final Map<FilePath, FilePath> substitutes = new TreeMap<>();

  /** Those of the files whose keys are sent: not the ones of plugins that are merely on offer. */
  final List<FilePath> withKeys = new ArrayList<>();

  final List<FilePath> secretFiles = new ArrayList<>();
  final List<SetupFinding> needs = new ArrayList<>();
  final Map<String, String> variables = new TreeMap<>();

  final Set<FilePath> parts = new HashSet<>();

  private final WriteHistory history;

  AgentSetup(WriteHistory history) {
    this.history = history;
  }

  /** The copy with placeholders, as of the launch. */
  public Optional<FilePath> substitute(FilePath file) {
    return Optional.ofNullable(substitutes.get(file));
  }

  /** The real path of each file and folder of the set-up, whichever rule makes it readable. */
  public Set<FilePath> parts() {
    return Collections.unmodifiableSet(parts);
  }

  public List<FilePath> withKeys() {
    return List.copyOf(withKeys);
  }

  /** The files in the user's own parts that have the names of files of secrets. */
  public List<FilePath> secretFiles() {
    return List.copyOf(secretFiles);
  }

  /** Whether another rule hides a file than the one that hides all of an agent's folder. */
  public static boolean isWithheld(FileRules rules, FilePath file) {
    for (FileRule rule : rules.denialsOver(file)) {
      if (rule.hides() && !rule.equals(DefaultFileRules.CREDENTIAL)) {
        return true;
      }
    }
    return false;
  }

  /** The hosts, variables and programs that hooks and servers use. */
  public List<SetupFinding> needs() {
    return List.copyOf(needs);
  }

  /** The user's variables by which a command finds a script that has come along. */
  public Map<String, String> variables() {
    return Collections.unmodifiableMap(variables);
  }

  /** Whether a sandbox could have chosen where a path leads. */
  public synchronized boolean mayBeRedirected(ResolvedPath path) {
    return history.includesLinkOf(path);
  }
}
