package dev.berm.server;

import dev.berm.os.Tokens;
import dev.berm.state.Json;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;

/**
 * A sandbox's files at one moment. It has none of the sandbox's variables, tokens or metadata.
 *
 * @param owner the id of its key
 * @param name NAME:TAG, or nothing
 * @param sandbox the id of the sandbox that it was taken from
 * @param template that sandbox's, which is also the policy of those that are made from it
 * @param temporary whether it only serves a fork. Such a one is not listed and not counted, and
 *     must not be left behind by a server that is killed
 */
public record Snapshot(
    String id,
    String owner,
    String name,
    String sandbox,
    String template,
    Instant created,
    boolean temporary) {
  static final String DEFAULT_TAG = ":default";

  static Snapshot of(SandboxInfo source, String name, Instant created, boolean temporary) {
    Instant time = created.truncatedTo(ChronoUnit.MILLIS);
    return new Snapshot(
        Tokens.make(24), source.owner(), name, source.id(), source.template(), time, temporary);
  }

  /** What a client gives as a template. */
  public String reference() {
    return name.isEmpty() ? id + DEFAULT_TAG : name;
  }

  public static Snapshot of(JsonBody stored) {
    return new Snapshot(
        stored.required("id"),
        stored.required("owner"),
        stored.text("name").orElse(""),
        stored.required("sandbox"),
        stored.required("template"),
        Instant.parse(stored.required("created")),
        stored.bool("temporary").orElse(false));
  }

  public Map<String, Object> toJson() {
    return Json.object(
        "id", id,
        "owner", owner,
        "name", name,
        "sandbox", sandbox,
        "template", template,
        "created", created,
        "temporary", temporary);
  }
}
