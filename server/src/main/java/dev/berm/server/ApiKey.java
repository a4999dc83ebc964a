package dev.berm.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.Digest;
import dev.berm.state.Json;
import java.util.Map;

/** A key as it is stored. Keys are random and long, so a plain hash protects them. */
public record ApiKey(String name, String hash, Quota quota, boolean revoked) {
  static String hashOf(String secret) {
    return Digest.of("SHA-256", secret.getBytes(UTF_8));
  }

  /** Identifies the owner of a sandbox. */
  public String id() {
    return hash.substring(0, 32);
  }

  static ApiKey of(JsonBody stored) {
    String hash = stored.required("sha256");
    if (!hash.matches("[0-9a-f]{64}")) {
      throw new HttpError(400, "a hash is malformed");
    }
    return new ApiKey(
        stored.required("name"),
        hash,
        new Quota(stored.table("quota")),
        stored.bool("revoked").orElse(false));
  }

  Map<String, Object> toJson() {
    return Json.object("name", name, "sha256", hash, "quota", quota.given(), "revoked", revoked);
  }
}
