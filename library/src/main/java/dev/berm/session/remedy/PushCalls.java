package dev.berm.session.remedy;

import dev.berm.config.PolicyKey;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.git.format.BranchName;
import dev.berm.git.format.RemoteUrl;
import dev.berm.git.format.Repository;
import dev.berm.git.provenance.OwnRemotes;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.PushRules;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Recognises a git push to one of the user's remotes that --push has not carried. */
record PushCalls(HostEnvironment host, Project project, EffectivePolicy policy) {
  private static final Set<String> TAKE_VALUE = Set.of("-o", "--push-option", "--repo");

  /** The refusal of a connection that one of the processes may want for a push. */
  Optional<RuleDecision> refusal(Endpoint to, List<SandboxProcess> processes) {
    List<String> words =
        processes.stream()
            .filter(process -> process.program().equals("git") && process.words().contains("push"))
            .map(SandboxProcess::words)
            .findFirst()
            .orElse(List.of());
    String name = to.host().toString();
    Optional<OwnRemotes> remotes =
        (words.isEmpty() ? Optional.<OwnRemotes>empty() : remotes())
            .filter(found -> targets(found).anyMatch(url -> url.host().equalsIgnoreCase(name)));
    if (remotes.isEmpty()) {
      return Optional.empty();
    }
    if (policy.push().isPresent()) {
      RuleSource rule = RuleSource.mandatory("--push needs a remote's name, as in git push origin");
      boolean byAddress =
          words.stream().anyMatch(word -> word.contains(name) && word.contains(":"));
      return byAddress ? Optional.of(RuleDecision.deny(rule)) : Optional.empty();
    }
    RuleSource rule = RuleSource.builtIn("a push needs --push, which the user gives at launch");
    return branch(words, remotes.get().repository())
        .map(branch -> RuleDecision.deny(rule, PolicyKey.PUSH.remedy(branch)));
  }

  /** For a command that has failed, perhaps at an allowed host that asked for a password. */
  void addTo(MissingGrants missing, List<String> command) {
    List<String> words = List.of(String.join(" ", command).split("[\\s;&|'\"]+"));
    if (policy.push().isEmpty()
        && !missing.has(PolicyKey.PUSH)
        && words.containsAll(List.of("git", "push"))
        && remotes().filter(found -> targets(found).findAny().isPresent()).isPresent()) {
      missing.note(
          "git inside has none of your credentials; to push with them, add --push PATTERN");
    }
  }

  /** Any folder may have been granted since the launch, so only the system's git is run. */
  private Optional<OwnRemotes> remotes() {
    try {
      return policy.push().isPresent()
          ? policy.push().map(PushRules::remotes)
          : PushRules.remotesOf(host, project, policy.files(), _ -> true);
    } catch (IOException e) {
      return Optional.empty(); // this is only advice
    }
  }

  private static Stream<RemoteUrl> targets(OwnRemotes remotes) {
    return remotes.own().stream().flatMap(remote -> remote.push().stream());
  }

  /** The destination of the first refspec, or else the current branch. */
  private static Optional<String> branch(List<String> words, Repository repository) {
    List<String> operands = new ArrayList<>();
    for (int i = words.indexOf("push") + 1; i < words.size(); i++) {
      if (!words.get(i).startsWith("-") && !TAKE_VALUE.contains(words.get(i - 1))) {
        operands.add(words.get(i));
      }
    }
    String name = operands.size() < 2 ? "HEAD" : operands.get(1).replaceFirst("^.*:|^\\+", "");
    return (name.equals("HEAD") ? repository.branch() : Optional.of(name))
        .map(branch -> branch.replaceFirst("^" + BranchName.PREFIX, ""))
        .filter(BranchName::isPlain);
  }
}
