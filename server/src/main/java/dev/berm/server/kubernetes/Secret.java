package dev.berm.server.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A Secret whose values are JSON objects. Its type has the version of their format. */
record Secret(Map<?, ?> json) implements Resource {
  static final Kind<Secret> KIND = new Kind<>("api/v1", "secrets", "secret", Secret::new);

  /** The cluster's garbage collector deletes it after its owner. */
  static Secret of(
      String name, String type, String ownerKind, Resource owner, Map<String, Map<?, ?>> values) {
    Map<String, String> data = new HashMap<>();
    values.forEach((key, value) ->
        data.put(key, Base64.getEncoder().encodeToString(Json.write(value).getBytes(UTF_8))));
    Map<String, String> reference =
        Map.of("apiVersion", "v1", "kind", ownerKind, "name", owner.name(), "uid", owner.uid());
    Map<String, Object> metadata = Map.of("name", name, "ownerReferences", List.of(reference));
    return new Secret(Map.of("metadata", metadata, "type", type, "immutable", true, "data", data));
  }

  @Override
  public Kind<Secret> kind() {
    return KIND;
  }

  Map<String, Object> value(String type, String key) throws IOException {
    if (!type.equals(json.get("type"))) {
      throw new BermException(
          "cannot read the secret %s: its type %s is of another version of Berm; upgrade this server"
              .formatted(name(), json.get("type")));
    }
    return Json.readObject(Base64.getDecoder().decode(Pod.text(json, "data", key).orElse("")));
  }
}
