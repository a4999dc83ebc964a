package dev.berm.harness;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Google's API, as Gemini CLI uses it. */
public final class GeminiModel extends MockModel {
  private final boolean codeAssist;

  /** A login with a Google account uses Code Assist, which wraps requests and answers. */
  public GeminiModel(boolean codeAssist) {
    this.codeAssist = codeAssist;
  }

  @Override
  Map<String, Object> unwrap(Map<String, Object> body) {
    Map<String, Object> request = new HashMap<>(body);
    if (codeAssist) {
      ((Map<?, ?>) body.get("request")).forEach((key, value) -> request.put(key.toString(), value));
    }
    return request;
  }

  @Override
  public String route() {
    return ":streamGenerateContent";
  }

  @Override
  List<Map<String, Object>> call(String id, String command) {
    return answer(
        Map.of(
            "functionCall",
            Map.of("name", "run_shell_command", "args", Map.of("command", command))));
  }

  @Override
  List<Map<String, Object>> say(String id, String text) {
    return answer(Map.of("text", text));
  }

  private List<Map<String, Object>> answer(Map<String, Object> part) {
    Map<String, Object> event =
        Map.of(
            "candidates",
            List.of(
                Map.of(
                    "content",
                    Map.of("role", "model", "parts", List.of(part)),
                    "finishReason",
                    "STOP")));
    return List.of(codeAssist ? Map.of("response", event) : event);
  }

  @Override
  List<String> toolResults(Map<String, Object> body) {
    return objects(body, "contents")
        .flatMap(message -> objects(message, "parts"))
        .filter(part -> part.containsKey("functionResponse"))
        .map(part -> part.get("functionResponse").toString())
        .toList();
  }
}
