package dev.berm.tools;

import dev.berm.core.os.Quantity;
import dev.berm.state.Json;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A call's arguments, checked against its tool. Small models send numbers and booleans as text. */
final class ToolArguments {
  private final Map<String, Object> values = new HashMap<>();

  ToolArguments(ToolDefinition definition, Map<String, ? extends @Nullable Object> given)
      throws ToolException {
    for (String name : given.keySet()) {
      Object value = given.get(name);
      if (!(definition.parameters().get(name) instanceof Map<?, ?> schema)) {
        throw new ToolException(
            "%s has no parameter \"%s\"; it takes %s"
                .formatted(definition.name(), name, definition.parameters().keySet()));
      }
      if (value != null && !Json.isNull(value)) {
        values.put(name, convert(name, value, schema));
      }
    }
    for (Object name : definition.required()) {
      if (!values.containsKey(name.toString())) {
        throw new ToolException(
            definition.name() + " needs the parameter \"" + name + "\"; add it");
      }
    }
  }

  private static Object convert(String name, Object value, Map<?, ?> schema) throws ToolException {
    String text = value.toString();
    switch (String.valueOf(schema.get("type"))) {
      case "integer" -> {
        int most = schema.get("maximum") instanceof Integer limit ? limit : 999_999_999;
        try {
          return Quantity.whole(text.replaceFirst("\\.0$", ""), 1, most, "a whole number");
        } catch (IllegalArgumentException e) {
          throw new ToolException('"' + name + "\" must be a whole number from 1 to " + most);
        }
      }
      case "boolean" -> {
        if (!text.equals("true") && !text.equals("false")) {
          throw new ToolException('"' + name + "\" must be true or false");
        }
        return text.equals("true");
      }
      default -> {
        if (!(value instanceof String)) {
          throw new ToolException('"' + name + "\" must be a string");
        }
        return value;
      }
    }
  }

  String text(String name) {
    return text(name, "");
  }

  /** An empty text counts as none. */
  String text(String name, String otherwise) {
    return values.get(name) instanceof String text && !text.isEmpty() ? text : otherwise;
  }

  int number(String name, int otherwise) {
    return values.get(name) instanceof Integer number ? number : otherwise;
  }

  boolean isSet(String name) {
    return values.get(name) instanceof Boolean truth && truth;
  }
}
