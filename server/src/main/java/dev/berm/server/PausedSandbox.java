package dev.berm.server;

import dev.berm.state.Json;
import java.util.Map;
import java.util.stream.Stream;

/**
 * All that resuming a sandbox takes, apart from its files.
 *
 * @param request the body with which the client asked for it, with its network as narrowed since
 */
public record PausedSandbox(SandboxInfo info, JsonBody request, Kind kind) {
  public enum Kind {
    /** The client wanted its processes kept, whether or not they still exist. */
    FULL,
    /** The client wanted only its files kept. */
    FILES,
    /** Its server shut down. The client takes it to be running, so any call resumes it. */
    SHUTDOWN;

    public static Kind of(boolean keepProcesses) {
      return keepProcesses ? FULL : FILES;
    }
  }

  public boolean resumesOnTraffic() {
    return kind == Kind.SHUTDOWN || (kind == Kind.FULL && info.onTimeout().resumeOnTraffic());
  }

  public static PausedSandbox of(JsonBody stored) {
    String kind = stored.required("kind");
    return new PausedSandbox(
        SandboxInfo.of(stored.object("info")),
        stored.object("request"),
        Stream.of(Kind.values())
            .filter(each -> each.name().equals(kind))
            .findFirst()
            .orElseThrow(() -> new HttpError(400, "\"kind\" is unknown")));
  }

  public Map<String, Object> toJson() {
    return Json.object("info", info.toJson(), "request", request.members(), "kind", kind.name());
  }
}
