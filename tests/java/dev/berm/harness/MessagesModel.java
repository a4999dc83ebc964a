package dev.berm.harness;

import dev.berm.state.Json;
import java.util.List;
import java.util.Map;

/** Anthropic's Messages API, as Claude Code uses it. */
public final class MessagesModel extends MockModel {
  private static final String OTHER_TOOL = "tool:";

  private final String tool;

  /** The tool takes a shell script as its "command". */
  public MessagesModel(String tool) {
    this.tool = tool;
  }

  /** What to queue for a call of any other tool. */
  public static String use(String tool, Map<String, Object> input) {
    return OTHER_TOOL + tool + " " + Json.write(input);
  }

  @Override
  public String route() {
    return "/v1/messages";
  }

  @Override
  List<Map<String, Object>> call(String id, String command) {
    if (command.startsWith(OTHER_TOOL)) {
      int space = command.indexOf(' ');
      return call(id, command.substring(OTHER_TOOL.length(), space), command.substring(space + 1));
    }
    return call(
        id,
        tool,
        Json.write(
            tool.equals("bash")
                ? Map.of("command", command, "description", "work")
                : Map.of("command", command)));
  }

  private static List<Map<String, Object>> call(String id, String name, String input) {
    return message(
        id,
        Json.object("type", "tool_use", "id", "toolu_" + id, "name", name, "input", Map.of()),
        Json.object("type", "input_json_delta", "partial_json", input),
        "tool_use");
  }

  @Override
  List<Map<String, Object>> say(String id, String text) {
    return message(
        id,
        Json.object("type", "text", "text", ""),
        Json.object("type", "text_delta", "text", text),
        "end_turn");
  }

  private static List<Map<String, Object>> message(
      String id, Map<String, Object> block, Map<String, Object> delta, String ending) {
    Map<String, Object> usage = Json.object("input_tokens", 1, "output_tokens", 1);
    Map<String, Object> start =
        Json.object("id", "msg_" + id, "type", "message", "role", "assistant", "model", "mock");
    start.putAll(Json.object("content", List.of(), "usage", usage));
    return List.of(
        Json.object("type", "message_start", "message", start),
        Json.object("type", "content_block_start", "index", 0, "content_block", block),
        Json.object("type", "content_block_delta", "index", 0, "delta", delta),
        Json.object("type", "content_block_stop", "index", 0),
        Json.object(
            "type", "message_delta", "delta", Map.of("stop_reason", ending), "usage", usage),
        Json.object("type", "message_stop"));
  }

  @Override
  List<String> toolResults(Map<String, Object> body) {
    return objects(body, "messages")
        .flatMap(message -> objects(message, "content"))
        .filter(block -> "tool_result".equals(block.get("type")))
        .map(block -> String.valueOf(block.get("content")))
        .toList();
  }
}
