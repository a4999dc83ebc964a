package dev.berm.server;

import dev.berm.state.Json;
import java.io.IOException;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A client's JSON object. A member of the wrong type is an {@link HttpError}; null is absent. */
public record JsonBody(Map<?, ?> members) {
  public static JsonBody parse(byte[] json) {
    try {
      return new JsonBody(json.length == 0 ? Map.of() : Json.readObject(json));
    } catch (IOException e) {
      throw new HttpError(400, "the body is not one JSON object; send one");
    }
  }

  private <T> Optional<T> get(String name, Class<T> type, String description) {
    Object value = members.get(name);
    if (value == null || Json.isNull(value)) {
      return Optional.empty();
    }
    if (!type.isInstance(value)) {
      throw wrong(name, description);
    }
    return Optional.of(type.cast(value));
  }

  private static HttpError wrong(String name, String description) {
    return new HttpError(400, '"' + name + "\" must be " + description);
  }

  /** A copy with one member set, or removed if the value is null. */
  public JsonBody with(String name, @Nullable Object value) {
    Map<Object, Object> copy = new LinkedHashMap<>(members);
    copy.compute(name, (_, _) -> value);
    return new JsonBody(copy);
  }

  public boolean has(String name) {
    return get(name, Object.class, "").isPresent();
  }

  public Optional<String> text(String name) {
    return get(name, String.class, "a string");
  }

  public String required(String name) {
    return text(name).filter(text -> !text.isEmpty()).orElseThrow(() -> wrong(name, "given"));
  }

  public Optional<Boolean> bool(String name) {
    return get(name, Boolean.class, "true or false");
  }

  public Optional<Long> number(String name, long least, long most) {
    String description = "a whole number from " + least + " to " + most;
    Optional<Number> number = get(name, Number.class, description);
    double value = number.map(Number::doubleValue).orElse((double) least);
    if (value < (double) least || value > (double) most || value != Math.rint(value)) {
      throw wrong(name, description);
    }
    return number.map(Number::longValue);
  }

  public Optional<byte[]> bytes(String name) {
    try {
      return text(name)
          .map(text -> Base64.getDecoder().decode(text.replace('-', '+').replace('_', '/')));
    } catch (IllegalArgumentException e) {
      throw wrong(name, "in base64");
    }
  }

  /** An absent one is empty. */
  public JsonBody object(String name) {
    Map<?, ?> found = get(name, Map.class, "an object").orElse(Map.of());
    return new JsonBody(found);
  }

  public List<String> texts(String name) {
    List<?> items = get(name, List.class, "a list of strings").orElse(List.of());
    if (!items.stream().allMatch(String.class::isInstance)) {
      throw wrong(name, "a list of strings");
    }
    return items.stream().map(String::valueOf).toList();
  }

  public Map<String, String> table(String name) {
    JsonBody table = object(name);
    Map<String, String> texts = new TreeMap<>();
    for (Object key : table.members.keySet()) {
      table.text(key.toString()).ifPresent(value -> texts.put(key.toString(), value));
    }
    return texts;
  }

  /** Throws for any other member that is switched on. Ignoring one could drop a protection. */
  void requireOnly(String... known) {
    members.forEach((name, value) -> {
      boolean idle =
          Json.isNull(value)
              || List.of(false, List.of(), Map.of(), Map.of("enabled", false)).contains(value);
      if (!idle && !List.of(known).contains(name.toString())) {
        throw HttpError.unsupported("the option \"" + name + '"');
      }
    });
  }
}
