package dev.berm.cli.ui;

import dev.berm.BermException;
import dev.berm.state.Json;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The members of a request's JSON body. One of the wrong type is refused. */
record PageRequest(Map<String, Object> fields) {
  String text(String name) {
    if (fields.getOrDefault(name, "") instanceof String text) {
      return text;
    }
    throw malformed(name);
  }

  long number(String name, long usual) {
    return natural(fields.getOrDefault(name, usual), name);
  }

  /** The number of a step or a question, which is 0 if it is left out. */
  int index(String name) {
    return (int) Math.min(number(name, 0), Integer.MAX_VALUE);
  }

  List<String> texts(String name) {
    List<?> items = Json.list(fields, name);
    if (items.stream().allMatch(String.class::isInstance)) {
      return items.stream().map(String.class::cast).toList();
    }
    throw malformed(name);
  }

  List<Long> numbers(String name) {
    return Json.list(fields, name).stream().map(item -> natural(item, name)).toList();
  }

  boolean has(String name) {
    return Objects.equals(fields.get(name), true);
  }

  private static long natural(Object value, String name) {
    if ((value instanceof Integer || value instanceof Long) && ((Number) value).longValue() >= 0) {
      return ((Number) value).longValue();
    }
    throw malformed(name);
  }

  static BermException malformed(String name) {
    return new BermException("the request has a malformed \"" + name + "\"; reload the page");
  }
}
