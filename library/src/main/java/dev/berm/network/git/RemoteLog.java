package dev.berm.network.git;

import dev.berm.core.rules.RuleDecision;
import dev.berm.git.format.RemoteUrl;
import dev.berm.git.transport.PushCommand;
import dev.berm.network.NetworkAudit;
import dev.berm.state.Json;
import java.util.Map;
import java.util.Optional;

/**
 * Logs what happens on one connection of git's.
 *
 * @param action "fetch" or "push"
 * @param url empty if the client names none of the user's
 */
record RemoteLog(NetworkAudit audit, String action, String remote, Optional<RemoteUrl> url) {
  /** Of the whole request. */
  void decision(RuleDecision decision) {
    audit.git(event(), "git " + action + " " + remote, decision);
  }

  void update(PushCommand update, RuleDecision decision) {
    audit.git(event(update), "git push " + remote + " " + update.ref(), decision);
  }

  void failure(String reason) {
    audit.failure(event(), "the remote " + remote, reason);
  }

  /** The remote has refused an update that the rules allow. */
  void failure(PushCommand update, String reason) {
    audit.failure(event(update), update.ref() + " of the remote " + remote, reason);
  }

  private Map<String, Object> event() {
    Map<String, Object> event = Json.object("action", action, "remote", remote);
    url.ifPresent(it ->
        event.putAll(Json.object("host", it.host(), "port", it.portNumber(), "path", it.path())));
    return event;
  }

  private Map<String, Object> event(PushCommand update) {
    Map<String, Object> event = event();
    event.putAll(Json.object("ref", update.ref(), "old", update.oldId(), "new", update.newId()));
    return event;
  }
}
