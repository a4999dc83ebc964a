package dev.berm.network.git;

import dev.berm.core.rules.RuleDecision;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.ObjectFormat;
import dev.berm.git.transport.FastForward;
import dev.berm.git.transport.PushCommand;
import dev.berm.git.transport.PushRequest;
import dev.berm.os.Ellipsis;
import dev.berm.policy.PushRules;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Acts as a remote's git-receive-pack, and passes on the updates that the rules allow. */
record PushReceiver(GitClient client, Quarantine quarantine, PushRules rules, RemoteLog log) {
  /** The lock lets one pack at a time take disk and memory outside the sandbox's limits. */
  void serve(ObjectFormat format, Object packLock) throws IOException {
    Map<String, String> remote = quarantine.listRemote();
    client.write(PushRequest.advertisement(remote, format));
    client.startSideBand();
    PushRequest request = PushRequest.read(client.input, format);
    if (request.commands().isEmpty()) {
      return;
    }
    Map<PushCommand, RuleDecision> decisions =
        new PushJudge(rules::mayPush, rules.remotes().values("push.pushoption"), remote)
            .decide(request);
    Map<PushCommand, String> failures = new HashMap<>();
    List<PushCommand> allowed = logRefusals(decisions, request.atomic(), failures);
    if (!allowed.isEmpty()) {
      synchronized (packLock) {
        quarantine.receivePack(request.shallow());
        quarantine.fetchMissing(allowed, remote.values());
        prove(allowed, decisions);
      }
      allowed = logRefusals(decisions, request.atomic(), failures);
    }
    if (!allowed.isEmpty()) {
      decisions.forEach(log::update); // first, so that no update is ever missing from the log
      quarantine
          .push(allowed, request.atomic())
          .forEach((update, reason) -> {
            log.failure(update, reason);
            failures.put(update, Ellipsis.truncate(reason, 1000));
          });
    }
    client.report(request.report(failures));
  }

  private void prove(List<PushCommand> updates, Map<PushCommand, RuleDecision> decisions)
      throws IOException {
    try (GitObjects objects = quarantine.objects()) {
      for (PushCommand update : updates) {
        client.requireWaiting();
        if (!FastForward.isProved(objects, update)) {
          decisions.put(
              update,
              PushJudge.deny(
                  update.creates()
                      ? "a branch must name a commit"
                      : "only a fast-forward can be pushed; add commits, or use a new branch"));
        }
      }
    }
  }

  /** Moves the refusals from the decisions to the failures, and returns the other updates. */
  private List<PushCommand> logRefusals(
      Map<PushCommand, RuleDecision> decisions, boolean atomic, Map<PushCommand, String> failures) {
    if (atomic && !decisions.values().stream().allMatch(RuleDecision::allowed)) {
      RuleDecision others = PushJudge.deny("another update of this atomic push was refused");
      decisions.replaceAll((_, decision) -> decision.allowed() ? others : decision);
    }
    decisions.forEach((update, decision) -> {
      if (!decision.allowed()) {
        log.update(update, decision);
        String remedy = decision.remedy().map(it -> "; to allow it: " + it.brief()).orElse("");
        failures.put(update, "berm: " + decision.rule().text() + remedy);
      }
    });
    decisions.keySet().removeAll(failures.keySet());
    return List.copyOf(decisions.keySet());
  }
}
