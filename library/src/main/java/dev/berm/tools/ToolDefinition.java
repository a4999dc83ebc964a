package dev.berm.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.berm.core.os.DataFile;
import dev.berm.state.Json;
import java.io.IOException;
import java.io.UncheckedIOException;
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
    try {
      byte[] text = DataFile.text(ToolDefinition.class, "tools.json").orElseThrow().getBytes(UTF_8);
      List<ToolDefinition> definitions = new ArrayList<>();
      for (Object item : Json.list(Json.readObject(text), "tools")) {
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
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public Map<String, Object> schema() {
    return Json.object(
        "type",
        "object",
        "properties",
        parameters,
        "required",
        required,
        "additionalProperties",
        false);
  }
}
