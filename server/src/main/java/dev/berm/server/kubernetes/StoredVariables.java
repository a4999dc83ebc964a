package dev.berm.server.kubernetes;

import dev.berm.BermException;
import dev.berm.server.HttpError;
import dev.berm.server.JsonBody;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.Map;

/**
 * A client's envVars, which a new pod needs again. They are often secrets, so they go in a Secret
 * that the sandbox's claim owns, and not in its lease.
 */
record StoredVariables(KubernetesClient client) {
  private static final String TYPE = "berm.dev/variables-v1";
  private static final String MEMBER = "envVars";

  /** Stands for the member in a lease's request. */
  private static final String STORED = "envVarsInSecret";

  /** Kubernetes' limit for a Secret. */
  private static final int MAX_BYTES = 1 << 20;

  private static String name(String id) {
    return Resource.nameFor(id) + "-variables";
  }

  static boolean fit(JsonBody request) {
    return Json.write(request.table(MEMBER)).length() <= MAX_BYTES;
  }

  static JsonBody removedFrom(JsonBody request) {
    return request.with(STORED, !request.table(MEMBER).isEmpty()).with(MEMBER, null);
  }

  void store(VolumeClaim claim, String id, JsonBody request) {
    Map<String, String> variables = request.table(MEMBER);
    if (!variables.isEmpty()) {
      client.create(
          Secret.KIND,
          Secret.of(name(id), TYPE, "PersistentVolumeClaim", claim, Map.of(MEMBER, variables)));
    }
  }

  /** The client's whole request, with its network as narrowed since. */
  JsonBody request(Lease lease) {
    JsonBody request = lease.info().network().writtenInto(lease.request()).with(STORED, null);
    if (!lease.request().bool(STORED).orElse(false)) {
      return request;
    }
    String name = name(lease.info().id());
    try {
      Secret secret =
          client
              .get(Secret.KIND, name)
              .orElseThrow(() ->
                  new HttpError(
                      500, "the sandbox's variables are lost; restore the secret " + name));
      return request.with(MEMBER, secret.value(TYPE, MEMBER));
    } catch (IOException e) {
      throw new BermException("read the secret " + name, e, "restore it, or kill the sandbox");
    }
  }
}
