package dev.berm.server.kubernetes;

import dev.berm.BermException;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.rules.SettingSource;
import dev.berm.os.Diagnostics;
import dev.berm.server.HttpError;
import dev.berm.server.JsonBody;
import dev.berm.server.Quota;
import dev.berm.server.SandboxInfo;
import dev.berm.server.SandboxPolicyInputs;
import dev.berm.server.SandboxRegistry;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodList;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.NonNamespaceOperation;
import io.fabric8.kubernetes.client.dsl.PodResource;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Sandboxes as the pods of one namespace. All state is in those, so any number of servers can share
 * them.
 */
public final class Cluster implements SandboxRegistry {
  public static final String NAME = "kubernetes";

  /** The SDK gives up after a minute. */
  private static final Duration START_TIMEOUT = Duration.ofSeconds(50);

  /** A pod normally ends itself. This grace allows for clock skew before a server deletes it. */
  private static final Duration OVERDUE = Duration.ofSeconds(10);

  private static final List<PolicyKey> LOCAL_ONLY =
      List.of(
          PolicyKey.READ, PolicyKey.WRITE, PolicyKey.HOST_PORTS, PolicyKey.COMMANDS, PolicyKey.IO);

  private final HostEnvironment host;
  private final String namespace;
  private final String image;
  private final Diagnostics diagnostics;
  private final KubernetesClient client;
  private final SharedIndexInformer<Pod> informer;
  private final SupervisorClient supervisors = new SupervisorClient();

  /** The image is one that holds this Berm. */
  public Cluster(HostEnvironment host, String namespace, String image, Diagnostics diagnostics) {
    this.host = host;
    this.namespace = namespace;
    this.image = image;
    this.diagnostics = diagnostics;
    Config config = Config.autoConfigure(null);
    config.setRequestRetryBackoffLimit(3);
    this.client = new KubernetesClientBuilder().withConfig(config).build();
    this.informer =
        api(
            "watch the pods",
            () -> pods().withLabel(PodTemplate.LABEL, PodTemplate.VERSION).inform());
  }

  private NonNamespaceOperation<Pod, PodList, PodResource> pods() {
    return client.pods().inNamespace(namespace);
  }

  private <T extends @Nullable Object> T api(String action, Supplier<T> call) {
    try {
      return call.get();
    } catch (KubernetesClientException e) {
      String cause =
          e.getStatus() != null
              ? e.getStatus().getMessage()
              : Objects.requireNonNullElse(e.getCause(), e).toString();
      throw new BermException(
          "cannot %s in the namespace %s: %s; check the cluster, and the manifests in deploy/"
              .formatted(action, namespace, cause));
    }
  }

  @Override
  public void check(SandboxPolicyInputs inputs) {
    for (Setting setting : inputs.settings().all()) {
      boolean fromHost =
          !setting.optional("file").isEmpty() || !setting.optional("command").isEmpty();
      if (fromHost
          || (LOCAL_ONLY.contains(setting.key())
              && setting.rule().layer() != SettingSource.PROFILE)) {
        throw setting.fault(
            "the kubernetes backend cannot do this in a pod; "
                + (fromHost ? "give the server the secret as a variable" : "remove it"));
      }
    }
  }

  @Override
  public SandboxInfo create(SandboxInfo wanted, SandboxPolicyInputs inputs, String keyName) {
    check(inputs);
    long most = inputs.quota().amount(Quota.SANDBOXES);
    if (countRunning(wanted.owner()) >= most) {
      throw inputs.quota().exhausted();
    }
    Pod wantedPod = PodTemplate.of(client.getKubernetesSerialization(), image, wanted, inputs);
    Pod made = api("make a pod", () -> pods().resource(wantedPod).create());
    try {
      PodTemplate.requireNoSidecars(wantedPod, made);
      // Another server may have counted at the same moment.
      if (countRunning(wanted.owner()) > most) {
        throw inputs.quota().exhausted();
      }
      Map<String, Object> fields =
          Json.object(
              "lease", wanted.toJson(),
              "terms", inputs.toJson(),
              "key", keyName,
              "variables", variables(inputs));
      SandboxInfo info = open(made, fields);
      record(info);
      return info;
    } catch (RuntimeException e) {
      delete(made);
      throw e;
    }
  }

  private List<Pod> list(String owner) {
    Map<String, String> labels =
        Map.of(PodTemplate.LABEL, PodTemplate.VERSION, PodTemplate.OWNER, owner);
    return api("list the pods", () -> pods().withLabels(labels).list().getItems());
  }

  private long countRunning(String owner) {
    return list(owner).stream()
        .filter(pod ->
            !PodTemplate.hasEnded(pod)
                && PodTemplate.info(pod).filter(SandboxInfo::hasExpired).isEmpty())
        .count();
  }

  /** For the supervisor alone: the variables that the policy names, and the proxy settings. */
  private Map<String, String> variables(SandboxPolicyInputs inputs) {
    List<String> names = new ArrayList<>();
    Stream.of(PolicyKey.PASS, PolicyKey.SECRETS)
        .forEach(key -> inputs.settings().all(key).forEach(setting -> names.add(setting.value())));
    Map<String, String> variables = new HashMap<>(host.variables());
    variables
        .keySet()
        .removeIf(name ->
            !name.matches("(?i)(https?|no)_proxy")
                && names.stream()
                    .noneMatch(named ->
                        named.endsWith("*")
                            ? name.startsWith(named.substring(0, named.length() - 1))
                            : name.equals(named)));
    return variables;
  }

  private SandboxInfo open(Pod made, Map<String, Object> fields) {
    Instant end = Instant.now().plus(START_TIMEOUT);
    Pod pod = made;
    for (;
        Instant.now().isBefore(end) && !PodTemplate.hasEnded(pod);
        LockSupport.parkNanos(50_000_000)) {
      pod = cached(made.getMetadata().getName()).orElse(pod);
      try {
        Optional<Remote> remote = PodTemplate.remote(pod);
        if (remote.isPresent()) {
          return supervisors.open(remote.get(), fields);
        }
      } catch (IOException _) {
        // Its supervisor does not listen yet.
      }
    }
    throw new BermException(
        "the sandbox's pod has not started, or the server cannot reach it: "
            + PodTemplate.startFailure(pod)
            + "; check its images, the room in the cluster, and the network policies");
  }

  private void record(SandboxInfo info) {
    Map<String, String> annotations = Map.of(PodTemplate.LEASE, Json.write(info.toJson()));
    String patch = Json.write(Map.of("metadata", Map.of("annotations", annotations)));
    String name = PodTemplate.name(info.id());
    api(
        "mark a pod",
        () -> pods().withName(name).patch(PatchContext.of(PatchType.JSON_MERGE), patch));
  }

  private void delete(Pod pod) {
    api("delete a pod", () -> pods().withName(pod.getMetadata().getName()).delete());
  }

  private Optional<Pod> cached(String name) {
    return Optional.ofNullable(informer.getStore().getByKey(namespace + "/" + name));
  }

  private Optional<Pod> current(String id) {
    return api(
        "read a pod", () -> Optional.ofNullable(pods().withName(PodTemplate.name(id)).get()));
  }

  private static Optional<Entry> running(Pod pod) {
    return PodTemplate.info(pod)
        .filter(info -> !info.hasExpired() && !PodTemplate.hasEnded(pod))
        .flatMap(info -> PodTemplate.remote(pod).map(remote -> new Entry(info, remote)));
  }

  @Override
  public Optional<Entry> find(String id) {
    return current(id).flatMap(Cluster::running);
  }

  @Override
  public Optional<Entry> findCached(String id) {
    return cached(PodTemplate.name(id)).flatMap(Cluster::running);
  }

  @Override
  public List<SandboxInfo> ownedBy(String owner) {
    return list(owner).stream().flatMap(pod -> running(pod).stream()).map(Entry::info).toList();
  }

  @Override
  public List<Entry> all() {
    return informer.getStore().list().stream().flatMap(pod -> running(pod).stream()).toList();
  }

  private JsonBody ask(Pod pod, String action, Map<?, ?> body) {
    try {
      return supervisors.ask(PodTemplate.remote(pod).orElseThrow(HttpError::gone), action, body);
    } catch (IOException e) {
      throw new HttpError(502, "the sandbox's pod does not answer");
    }
  }

  /** Tells the pod before the annotation, since the pod enforces its own deadline. */
  @Override
  public void renew(SandboxInfo info) {
    ask(current(info.id()).orElseThrow(HttpError::gone), "renew", info.toJson());
    record(info);
  }

  @Override
  public void end(String id, String cause) {
    current(id)
        .ifPresent(pod -> {
          try {
            ask(pod, "end", Map.of("cause", cause));
          } catch (HttpError _) {
            // Deleting the pod still ends it; only its log lacks the cause.
          }
          delete(pod);
        });
  }

  @Override
  public Optional<Map<?, ?>> logs(String id, String owner, JsonBody query) {
    return current(id)
        .filter(pod -> running(pod).filter(entry -> entry.info().owner().equals(owner)).isPresent())
        .map(pod -> ask(pod, "logs", query.members()).members());
  }

  @Override
  public void sweep(Predicate<String> revoked) {
    for (Pod pod : informer.getStore().list()) {
      Optional<SandboxInfo> recorded = PodTemplate.info(pod);
      Instant created = Instant.parse(pod.getMetadata().getCreationTimestamp());
      Instant end = recorded.map(SandboxInfo::end).orElse(created.plus(PodTemplate.OPEN_TIMEOUT));
      boolean over =
          PodTemplate.hasEnded(pod)
              || Instant.now().isAfter(end.plus(OVERDUE))
              || recorded.filter(held -> revoked.test(held.owner())).isPresent();
      try {
        // The cache may be behind a renewal.
        if (over
            && pod.getMetadata().getDeletionTimestamp() == null
            && recorded
                .filter(held -> !revoked.test(held.owner()))
                .flatMap(held -> find(held.id()))
                .isEmpty()) {
          delete(pod);
        }
      } catch (BermException e) {
        diagnostics.report(e.getMessage());
      }
    }
  }

  /** The pods keep running. */
  @Override
  public void close() {
    client.close();
  }
}
