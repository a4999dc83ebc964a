package dev.berm.server;

import dev.berm.state.Json;
import java.util.Map;

/**
 * What a client wants done at its sandbox's timeout. The JSON has the names of E2B's create call.
 *
 * @param pause whether the sandbox is paused, and not killed
 * @param keepProcesses whether that pause keeps the processes as well as the files
 * @param resumeOnTraffic whether a request to the paused sandbox resumes it
 */
public record OnTimeout(boolean pause, boolean keepProcesses, boolean resumeOnTraffic) {
  public static OnTimeout of(JsonBody request) {
    OnTimeout wanted =
        new OnTimeout(
            request.bool("autoPause").orElse(false),
            request.bool("autoPauseMemory").orElse(true),
            request.object("autoResume").bool("enabled").orElse(false));
    if (wanted.resumeOnTraffic && !wanted.keepProcesses) {
      throw new HttpError(
          400, "\"autoResume\" needs the sandbox's processes; leave out \"autoPauseMemory\"");
    }
    return wanted;
  }

  Map<String, Object> toJson() {
    return Json.object(
        "autoPause", pause,
        "autoPauseMemory", keepProcesses,
        "autoResume", Map.of("enabled", resumeOnTraffic));
  }
}
