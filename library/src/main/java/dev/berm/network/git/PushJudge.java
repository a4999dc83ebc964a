package dev.berm.network.git;

import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.git.format.BranchName;
import dev.berm.git.transport.PushCommand;
import dev.berm.git.transport.PushRequest;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Decides all about an update that needs no objects.
 *
 * @param branches the policy's decision on a branch's name
 * @param usersOptions the values of the user's push.pushOption, which git outside sends by itself
 * @param remote the ids that the remote has, by ref
 */
record PushJudge(
    Function<String, RuleDecision> branches,
    List<String> usersOptions,
    Map<String, String> remote) {
  static RuleDecision deny(String reason) {
    return RuleDecision.deny(RuleSource.mandatory(reason));
  }

  Map<PushCommand, RuleDecision> decide(PushRequest request) {
    Map<String, Long> spellings =
        Stream.concat(remote.keySet().stream(), request.commands().stream().map(PushCommand::ref))
            .distinct()
            .collect(Collectors.groupingBy(BranchName::folded, Collectors.counting()));
    Map<PushCommand, RuleDecision> decisions = new LinkedHashMap<>();
    for (PushCommand update : request.commands()) {
      boolean ambiguous = spellings.getOrDefault(BranchName.folded(update.ref()), 0L) > 1;
      decisions.put(update, decide(update, request.options(), ambiguous));
    }
    return decisions;
  }

  private RuleDecision decide(PushCommand update, List<String> options, boolean ambiguous) {
    if (update.branch().isEmpty()) {
      return deny("only branches can be pushed, and no tags or other refs");
    }
    if (update.deletes()) {
      return deny("no branch can be deleted");
    }
    if (!usersOptions.containsAll(options)) {
      return deny("no push option can be sent, since one may merge or change settings");
    }
    if (ambiguous) {
      return deny("another branch has this name in another case or Unicode form");
    }
    String actual = remote.get(update.ref());
    if (update.creates() ? actual != null : !update.oldId().equals(actual)) {
      return deny("the remote's branch is not at the old commit that was named; fetch first");
    }
    return branches.apply(update.branch().get());
  }
}
