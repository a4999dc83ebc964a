package dev.berm.e2e;

import java.util.List;
import java.util.Map;

/** Google's API, as Gemini CLI uses it. */
final class GeminiModel extends MockModel {
  @Override
  String route() {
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

  private static List<Map<String, Object>> answer(Map<String, Object> part) {
    return List.of(
        Map.of(
            "candidates",
            List.of(
                Map.of(
                    "content",
                    Map.of("role", "model", "parts", List.of(part)),
                    "finishReason",
                    "STOP"))));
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
