package dev.berm.config;

import dev.berm.core.os.DataFile;
import dev.berm.core.rules.NetworkMode;
import dev.berm.state.Json;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/** The JSON Schema of a policy file, by which editors complete and check one. */
public final class PolicySchema {
  private final Map<String, String> meanings = new HashMap<>();
  private final List<String> backends;

  private PolicySchema(List<String> backends) {
    this.backends = backends;
    DataFile.rows(PolicySchema.class, "keys.txt")
        .forEach(row -> meanings.put(row.word(0), String.join(" ", row.from(1))));
  }

  public static Map<String, Object> of(List<String> backends) {
    Map<String, Object> schema =
        Json.object("$schema", "http://json-schema.org/draft-07/schema#", "title", "Berm policy");
    schema.putAll(new PolicySchema(backends).table(""));
    return schema;
  }

  private Map<String, Object> table(String prefix) {
    Map<String, Object> properties = Json.object();
    for (String name : PolicyFile.namesIn(prefix)) {
      String path = prefix + name;
      Map<String, Object> schema =
          path.equals("version")
              ? Json.object("const", 1)
              : PolicyKey.at(path).map(this::of).orElseGet(() -> table(path + "."));
      properties.put(name, described(path, schema));
    }
    return closed(properties);
  }

  private Map<String, Object> of(PolicyKey key) {
    return switch (key) {
      // Any name may be a profile of the user's.
      case PROFILES -> {
        List<Object> names = List.of(Json.object("enum", Profiles.builtIn()), Json.object());
        yield list(Json.object("type", "string", "anyOf", names));
      }
      case BACKEND ->
          Json.object("enum", Stream.concat(backends.stream(), Stream.of("kubernetes")).toList());
      case MODE -> Json.object("enum", List.of(NetworkMode.values()));
      case HTTP, SECRETS -> list(entry(key));
      default -> of(key.type());
    };
  }

  private Map<String, Object> entry(PolicyKey key) {
    Map<String, Object> properties = Json.object();
    key.fields()
        .forEach(
            (name, type) -> properties.put(name, described(key.path() + "." + name, of(type))));
    Map<String, Object> entry = closed(properties);
    entry.put("required", key == PolicyKey.HTTP ? List.of("host") : List.of("env", "hosts"));
    return entry;
  }

  private static Map<String, Object> of(PolicyKey.Type type) {
    Map<String, Object> text = Json.object("type", "string");
    return switch (type) {
      case TEXT, SIZE, DURATION -> text;
      case TEXTS -> list(text);
      case COMMAND -> Json.object("type", List.of("array", "string"), "items", text);
      case PORTS -> list(Json.object("type", "integer", "minimum", 1, "maximum", 65535));
      case VARIABLES -> Json.object("type", "object", "additionalProperties", text);
      case TABLES -> list(Json.object("type", "object"));
      case SWITCH -> Json.object("type", "boolean");
      case NUMBER -> Json.object("type", "number", "exclusiveMinimum", 0);
    };
  }

  private Map<String, Object> described(String path, Map<String, Object> schema) {
    schema.put("description", Objects.requireNonNull(meanings.get(path), path));
    return schema;
  }

  private static Map<String, Object> list(Map<String, Object> items) {
    return Json.object("type", "array", "items", items);
  }

  private static Map<String, Object> closed(Map<String, Object> properties) {
    return Json.object("type", "object", "properties", properties, "additionalProperties", false);
  }
}
