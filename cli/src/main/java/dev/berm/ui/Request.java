package dev.berm.ui;

import dev.berm.BermException;
import dev.berm.text.Json;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The members of a request's JSON body. One of the wrong type is refused. */
record Request(Map<String, Object> fields) {
  String text(String name) {
    if (fields.getOrDefault(name, "") instanceof String text) {
      return text;
    }
    throw malformed(name);
  }

  long number(String name, long usual) {
    return natural(fields.getOrDefault(name, usual), name);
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
