package dev.berm.api;

import dev.berm.state.Json;
import java.time.Instant;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;

/** One record of a run's audit log. The manual's page on the log lists the kinds and fields. */
public final class Event {
  private final Map<String, Object> fields;

  Event(Map<String, Object> fields) {
    this.fields = Collections.unmodifiableMap(fields);
  }

  /** {@return its kind, such as {@code call} or {@code network}} Later releases may add kinds. */
  public String kind() {
    return String.valueOf(fields.get("kind"));
  }

  /** {@return when it was recorded} */
  public Instant time() {
    return Instant.parse(String.valueOf(fields.get("time")));
  }

  /** {@return whether it tells of a refusal} */
  public boolean isDenied() {
    return Objects.equals(fields.get("verdict"), "denied");
  }

  /** {@return all of its fields, as strings, numbers, booleans, lists and maps} */
  public Map<String, Object> fields() {
    return fields;
  }

  /** {@return the record as JSON, which is safe to print} */
  @Override
  public String toString() {
    return Json.write(fields);
  }
}
