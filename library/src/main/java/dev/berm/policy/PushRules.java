package dev.berm.policy;

import dev.berm.BermException;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.Glob;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.git.format.BranchName;
import dev.berm.git.format.Repository;
import dev.berm.git.provenance.HostGit;
import dev.berm.git.provenance.OwnRemotes;
import dev.berm.policy.files.FilePolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Which remotes the sandbox may fetch from, and which branches it may push to them. */
public final class PushRules {
  private final List<Setting> patterns;
  private final OwnRemotes remotes;

  private PushRules(List<Setting> patterns, OwnRemotes remotes) {
    this.patterns = patterns;
    this.remotes = remotes;
  }

  /** Call this only if the key is set, since it runs git. Empty outside a repository. */
  static Optional<PushRules> of(
      HostEnvironment host, Project project, List<Setting> patterns, FilePolicy files) {
    for (Setting pattern : patterns) {
      if (!BranchName.isPlain(glob(pattern).replace('*', 'x'))) {
        throw pattern.fault(
            TerminalEscaper.toml(pattern.value())
                + " is no pattern of branches; write a name in which * stands for any text, like \"agent/*\"");
      }
    }
    try {
      return remotesOf(host, project, files).map(remotes -> new PushRules(patterns, remotes));
    } catch (IOException e) {
      throw new BermException(
          "read the project's remotes for " + patterns.getFirst().rule().text(),
          e,
          "check that git is installed, and that git remote -v works");
    }
  }

  /** Those of the innermost repository that holds the project. */
  public static Optional<OwnRemotes> remotesOf(
      HostEnvironment host, Project project, FilePolicy files) throws IOException {
    return remotesOf(host, project, files, files.rules()::isInWritableGrant);
  }

  /** Runs no git from the paths that are given as writable, or if all are, only the system's. */
  public static Optional<OwnRemotes> remotesOf(
      HostEnvironment host, Project project, FilePolicy files, Predicate<FilePath> writable)
      throws IOException {
    Optional<Repository> repository =
        files.git().repositories().stream()
            .filter(found -> !project.isHosted() && project.root().within(found.workTree()))
            .max(Comparator.comparingInt(found -> found.workTree().toString().length()));
    if (repository.isEmpty()) {
      return Optional.empty();
    }
    HostGit git = HostGit.ofRun(host, project, writable);
    return Optional.of(OwnRemotes.read(git, project, repository.get()));
  }

  private static String glob(Setting pattern) {
    String text = pattern.value();
    return text.startsWith(BranchName.PREFIX) ? text.substring(BranchName.PREFIX.length()) : text;
  }

  public OwnRemotes remotes() {
    return remotes;
  }

  /** What the user would not expect of the flag. */
  static List<String> warnings(Optional<PushRules> rules, boolean sshAgent) {
    List<String> warnings = new ArrayList<>();
    List<String> changed = rules.map(it -> it.remotes.changed()).orElse(List.of());
    if (!changed.isEmpty()) {
      warnings.add(
          "--push does not cover "
              + String.join(", ", changed)
              + ", which a sandbox added or changed; to trust one, give it an address that no sandbox wrote, as with or without .git");
    } else if (rules.filter(it -> !it.remotes.own().isEmpty()).isEmpty()) {
      warnings.add("--push has no effect, since the project has no https or ssh remote");
    }
    if (sshAgent) {
      warnings.add("--push does not limit what --ssh-agent can push to a host that is allowed");
    }
    return warnings;
  }

  /** The rule that allows fetching. */
  public RuleSource rule() {
    return patterns.getFirst().rule();
  }

  /** Takes a name without "refs/heads/". As in a refspec, * also matches a slash. */
  public RuleDecision mayPush(String branch) {
    if (!BranchName.isPlain(branch)) {
      return RuleDecision.deny(
          RuleSource.mandatory("this name is invalid, or could be taken for another"));
    }
    for (Setting pattern : patterns) {
      if (Glob.nameMatches(glob(pattern), branch)) {
        return RuleDecision.allow(pattern.rule());
      }
    }
    String allowed = String.join(" or ", patterns.stream().map(PushRules::glob).toList());
    return RuleDecision.deny(
        RuleSource.builtIn("only branches that match " + allowed + " can be pushed"),
        PolicyKey.PUSH.remedy(branch));
  }
}
