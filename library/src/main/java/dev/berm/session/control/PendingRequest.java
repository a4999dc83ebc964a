package dev.berm.session.control;

import dev.berm.state.Json;
import java.util.Map;

/**
 * A sandbox's request for a grant, which waits for the user.
 *
 * @param number names the request within its run. Questions about connections have their own
 * @param grant exactly what a yes gives, with all links resolved
 * @param reason written inside the sandbox, and so untrusted
 */
public record PendingRequest(int number, RequestedGrant grant, String reason) {
  public Map<String, Object> describe() {
    return Json.object(
        "request", number, "flag", grant.flag(), "value", grant.value(), "reason", reason);
  }
}
