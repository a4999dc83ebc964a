package dev.berm.server.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.network.inspect.PinnedTls;
import dev.berm.server.PodAuthentication;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.UUID;
import javax.net.ssl.SSLContext;

/**
 * The keys for mutual TLS, in a Secret for each pod. The kubelet gives the supervisor's container
 * its half, and any server reads the other. The pod's spec has only the Secret's name.
 */
final class PodSecrets {
  private static final String VARIABLE = "BERM_POD_CREDENTIALS";

  /** In the pods that Berm 0.1.0 made. */
  private static final String SHARED_SECRET_VARIABLE = "BERM_POD_SECRET";

  private static final String SUPERVISOR = "supervisor";
  private static final String SERVERS = "servers";
  private static final String TYPE = "berm.dev/pod-credentials-v1";
  private static final int MAX_CACHED = 4096;

  private final KubernetesClient client;

  /** By the Secret's name, least recently used first. A context also holds its TLS sessions. */
  private final SequencedMap<String, SSLContext> contexts = new LinkedHashMap<>(16, 0.75f, true);

  PodSecrets(KubernetesClient client) {
    this.client = client;
  }

  /** For a new pod's supervisor, whose container does not start before {@link #create}. */
  static Map<String, Object> variable() {
    Map<String, Object> source = Map.of("name", "berm-" + UUID.randomUUID(), "key", SUPERVISOR);
    return Map.of("name", VARIABLE, "valueFrom", Map.of("secretKeyRef", source));
  }

  /** Called inside the pod. */
  static SSLContext supervisorContext(HostEnvironment host) {
    String credentials =
        host.variable(VARIABLE)
            .orElseThrow(() ->
                new BermException(
                    "--pod is for the pods that berm serve --backend kubernetes makes; leave it out, or give --pod-image the server's own version"));
    try {
      return PinnedTls.context(Json.readObject(credentials.getBytes(UTF_8)));
    } catch (IOException e) {
      throw new BermException("read " + VARIABLE, e, "give --pod-image the server's own version");
    }
  }

  private static Optional<String> secretName(Pod pod) {
    return pod.variableSource(SUPERVISOR, VARIABLE)
        .flatMap(source -> Pod.text(source, "valueFrom", "secretKeyRef", "name"));
  }

  /** Does nothing if the pod has its Secret already. */
  void create(Pod made) {
    PinnedTls.Credentials credentials = PinnedTls.generate();
    Map<String, Map<?, ?>> values =
        Map.of(SERVERS, credentials.client(), SUPERVISOR, credentials.server());
    client.create(
        Secret.KIND, Secret.of(secretName(made).orElseThrow(), TYPE, "Pod", made, values));
  }

  /** Makes no call to the cluster. */
  Optional<PodAuthentication> authentication(Pod pod) {
    return secretName(pod)
        .<PodAuthentication>map(name -> (PodAuthentication.MutualTls) () -> context(name))
        .or(() ->
            pod.variable(SUPERVISOR, SHARED_SECRET_VARIABLE)
                .map(PodAuthentication.SharedSecret::new));
  }

  private SSLContext context(String name) throws IOException {
    synchronized (contexts) {
      SSLContext cached = contexts.get(name);
      if (cached != null) {
        return cached;
      }
    }
    SSLContext context = read(name);
    synchronized (contexts) {
      contexts.put(name, context);
      if (contexts.size() > MAX_CACHED) {
        contexts.pollFirstEntry();
      }
    }
    return context;
  }

  private SSLContext read(String name) throws IOException {
    Secret secret =
        client
            .get(Secret.KIND, name)
            .orElseThrow(() -> new IOException("there is no secret " + name));
    return PinnedTls.context(secret.value(TYPE, SERVERS));
  }
}
