package dev.berm.server.kubernetes;

import dev.berm.BermException;
import dev.berm.backend.Remote;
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
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import java.util.stream.Stream;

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
          PolicyKey.READ,
          PolicyKey.WRITE,
          PolicyKey.HOST_PORTS,
          PolicyKey.COMMANDS,
          PolicyKey.IO,
          PolicyKey.ROOTFS);

  private static final String SANDBOX_LABEL = PodTemplate.LABEL + "=" + PodTemplate.VERSION;

  private final HostEnvironment host;
  private final String image;
  private final Diagnostics diagnostics;
  private final KubernetesClient client;
  private final ResourceCache cache;
  private final SupervisorClient supervisors;

  /** The image is one that holds this Berm. */
  public Cluster(HostEnvironment host, String namespace, String image, Diagnostics diagnostics) {
    this.host = host;
    this.image = image;
    this.diagnostics = diagnostics;
    this.client = new KubernetesClient(host, KubernetesClient.SERVICE_ACCOUNT, namespace);
    this.supervisors = new SupervisorClient(client);
    this.cache = ResourceCache.start(client, SANDBOX_LABEL, diagnostics);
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
    Pod wantedPod = PodTemplate.of(image, wanted, inputs);
    Pod made = client.create(wantedPod);
    try {
      PodTemplate.requireNoSidecars(wantedPod, made);
      supervisors.issueCredentials(made);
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
      client.delete(made);
      throw e;
    }
  }

  private List<Pod> list(String owner) {
    return client.list(SANDBOX_LABEL + "," + PodTemplate.OWNER + "=" + owner).pods();
  }

  private long countRunning(String owner) {
    return list(owner).stream()
        .filter(pod ->
            !pod.hasEnded() && PodTemplate.info(pod).filter(SandboxInfo::hasExpired).isEmpty())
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
    for (; Instant.now().isBefore(end) && !pod.hasEnded(); LockSupport.parkNanos(50_000_000)) {
      pod = cache.get(made.name()).orElse(pod);
      try {
        Optional<Remote> remote = supervisors.remote(pod);
        if (remote.isPresent()) {
          return supervisors.open(remote.get(), fields);
        }
      } catch (IOException _) {
        // Its supervisor does not listen yet.
      }
    }
    throw new BermException(
        "the sandbox's pod has not started, or the server cannot reach it: "
            + pod.startFailure()
            + "; check its images, the room in the cluster, and the network policies");
  }

  private void record(SandboxInfo info) {
    client.annotate(PodTemplate.name(info.id()), PodTemplate.LEASE, Json.write(info.toJson()));
  }

  private Optional<Pod> current(String id) {
    return client.get(PodTemplate.name(id));
  }

  private Optional<Entry> running(Pod pod) {
    return PodTemplate.info(pod)
        .filter(info -> !info.hasExpired() && !pod.hasEnded())
        .flatMap(info -> supervisors.remote(pod).map(remote -> new Entry(info, remote)));
  }

  @Override
  public Optional<Entry> find(String id) {
    return current(id).flatMap(this::running);
  }

  @Override
  public Optional<Entry> findCached(String id) {
    return cache.get(PodTemplate.name(id)).flatMap(this::running);
  }

  @Override
  public List<SandboxInfo> ownedBy(String owner) {
    return list(owner).stream().flatMap(pod -> running(pod).stream()).map(Entry::info).toList();
  }

  @Override
  public List<Entry> all() {
    return cache.all().stream().flatMap(pod -> running(pod).stream()).toList();
  }

  private JsonBody ask(Pod pod, String action, Map<?, ?> body) {
    try {
      return supervisors.ask(supervisors.remote(pod).orElseThrow(HttpError::gone), action, body);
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
  public void narrow(SandboxInfo info) {
    ask(current(info.id()).orElseThrow(HttpError::gone), "narrow", info.toJson());
    record(info);
  }

  @Override
  public List<?> metrics(SandboxInfo info, long start, long end) {
    Pod pod = current(info.id()).orElseThrow(HttpError::gone);
    return Json.list(ask(pod, "metrics", Map.of("start", start, "end", end)).members(), "samples");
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
          client.delete(pod);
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
    for (Pod pod : cache.all()) {
      Optional<SandboxInfo> recorded = PodTemplate.info(pod);
      Instant end =
          recorded.map(SandboxInfo::end).orElse(pod.created().plus(PodTemplate.OPEN_TIMEOUT));
      boolean over =
          pod.hasEnded()
              || Instant.now().isAfter(end.plus(OVERDUE))
              || recorded.filter(held -> revoked.test(held.owner())).isPresent();
      try {
        // The cache may be behind a renewal.
        if (over
            && !pod.isBeingDeleted()
            && recorded
                .filter(held -> !revoked.test(held.owner()))
                .flatMap(held -> find(held.id()))
                .isEmpty()) {
          client.delete(pod);
        }
      } catch (BermException e) {
        diagnostics.report(e.getMessage());
      }
    }
  }

  /** The pods keep running. */
  @Override
  public void close() {
    cache.close();
    client.close();
  }
}
