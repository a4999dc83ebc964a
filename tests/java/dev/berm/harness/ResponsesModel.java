package dev.berm.harness;

import dev.berm.state.Json;
import java.util.List;
import java.util.Map;

/** OpenAI's Responses API, as Codex uses it. */
public final class ResponsesModel extends MockModel {
  @Override
  public String route() {
    return "/responses";
  }

  @Override
  List<Map<String, Object>> call(String id, String command) {
    // Without a long wait, a slow command would be answered with "still running".
    String arguments = Json.write(Json.object("cmd", command, "yield_time_ms", 30_000));
    return response(
        id,
        Json.object(
            "type",
            "function_call",
            "call_id",
            id,
            "name",
            "exec_command",
            "arguments",
            arguments));
  }

  @Override
  List<Map<String, Object>> say(String id, String text) {
    List<Object> content = List.of(Json.object("type", "output_text", "text", text));
    return response(
        id,
        Json.object("type", "message", "id", "msg_" + id, "role", "assistant", "content", content));
  }

  private static List<Map<String, Object>> response(String id, Map<String, Object> item) {
    return List.of(
        Json.object("type", "response.created", "response", Map.of("id", id)),
        Json.object("type", "response.output_item.done", "item", item),
        Json.object("type", "response.completed", "response", Map.of("id", id)));
  }

  @Override
  List<String> toolResults(Map<String, Object> body) {
    return objects(body, "input")
        .filter(item -> "function_call_output".equals(item.get("type")))
        .map(item -> String.valueOf(item.get("output")))
        .toList();
  }
}
