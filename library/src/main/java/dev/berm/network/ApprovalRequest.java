package dev.berm.network;

import dev.berm.core.rules.Endpoint;
import dev.berm.state.Json;
import java.util.Map;

/**
 * Whether the sandbox may reach a host and port.
 *
 * @param number names the question within its run, and is never used again
 * @param connections how many are waiting for the answer
 */
public record ApprovalRequest(int number, Endpoint to, int connections, int secondsLeft) {
  /** How long a question waits before its connections are refused. */
  public static final int TIMEOUT_SECONDS = 60;

  public Map<String, Object> describe() {
    return Json.object(
        "question", number,
        "host", to.host(),
        "port", to.port(),
        "connections", connections,
        "seconds_left", secondsLeft);
  }
}
