package dev.berm.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.berm.core.os.DataFile;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * One tool, as tools.json describes it.
 *
 * @param effects among "writes", "network" and "idempotent"
 * @param parameters each one's JSON Schema
 */
public record ToolDefinition(
    String name, String description, List<?> effects, Map<?, ?> parameters, List<?> required) {

  public static List<ToolDefinition> all() {
    byte[] text = DataFile.text(ToolDefinition.class, "tools.json").orElseThrow().getBytes(UTF_8);
    List<ToolDefinition> definitions = new ArrayList<>();
    for (Object item : Json.list(Json.readOrEmpty(text), "tools")) {
      Map<?, ?> tool = (Map<?, ?>) item;
      definitions.add(
          new ToolDefinition(
              String.valueOf(tool.get("name")),
              String.valueOf(tool.get("description")),
              Json.list(tool, "effects"),
              (Map<?, ?>) requireNonNull(tool.get("parameters")),
              Json.list(tool, "required")));
    }
    return definitions;
  }

  public Map<String, Object> schema() {
    Map<String, Object> schema =
        Json.object("type", "object", "properties", parameters, "required", required);
    schema.put("additionalProperties", false);
    return schema;
  }
}
