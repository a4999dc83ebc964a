package dev.berm.server.kubernetes;

import dev.berm.BermException;
import dev.berm.os.Diagnostics;
import dev.berm.server.HttpError;
import dev.berm.server.JsonBody;
import dev.berm.server.SandboxRegistry;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Reads the sandboxes' leases, and changes them. A change is one compare-and-swap of an annotation.
 * If its server dies before the supervisor is told, another's {@link ClusterSweep} tells it.
 */
final class SandboxStore implements AutoCloseable {
  private static final int ATTEMPTS = 20;

  private final KubernetesClient client;
  private final SupervisorClient supervisors;
  private final ResourceCache<Pod> pods;
  private final ResourceCache<VolumeClaim> claims;

  SandboxStore(KubernetesClient client, SupervisorClient supervisors, Diagnostics diagnostics) {
    this.client = client;
    this.supervisors = supervisors;
    this.pods = ResourceCache.start(client, Pod.KIND, Resource.SELECTOR, diagnostics);
    this.claims = ResourceCache.start(client, VolumeClaim.KIND, Resource.SELECTOR, diagnostics);
  }

  SandboxResources cachedByName(String name) {
    return new SandboxResources(name, pods.get(name), claims.get(name));
  }

  /** The pod is read first, since it is made after its claim. */
  SandboxResources currentByName(String name) {
    Optional<Pod> pod = client.get(Pod.KIND, name);
    boolean inMemory = pod.filter(found -> !found.hasVolume()).isPresent();
    return new SandboxResources(
        name, pod, inMemory ? Optional.empty() : client.get(VolumeClaim.KIND, name));
  }

  private Optional<String> cachedName(String id) {
    return claims.nameOf(id).or(() -> pods.nameOf(id));
  }

  SandboxResources cached(String id) {
    return only(id, cachedByName(cachedName(id).orElse(Resource.nameFor(id))));
  }

  SandboxResources current(String id) {
    String selector = Resource.selector(Resource.SANDBOX, id);
    String name =
        cachedName(id)
            .or(() ->
                Stream.of(VolumeClaim.KIND, Pod.KIND)
                    .flatMap(kind -> client.list(kind, selector).items().stream())
                    .map(Resource::name)
                    .findFirst())
            .orElse(Resource.nameFor(id));
    return only(id, currentByName(name));
  }

  /** A warm pod's name may since have passed to another sandbox. */
  private static SandboxResources only(String id, SandboxResources found) {
    Optional<String> label = found.leaseHolder().flatMap(it -> it.label(Resource.SANDBOX));
    return label.map(id::equals).orElse(found.name().equals(Resource.nameFor(id)))
        ? found
        : new SandboxResources(found.name(), Optional.empty(), Optional.empty());
  }

  List<SandboxResources> allCached() {
    return join(pods.all(), claims.all());
  }

  List<SandboxResources> ownedBy(String owner) {
    String selector = Resource.selector(Resource.OWNER, owner);
    return join(
        client.list(Pod.KIND, selector).items(), client.list(VolumeClaim.KIND, selector).items());
  }

  private static List<SandboxResources> join(List<Pod> pods, List<VolumeClaim> claims) {
    Map<String, Pod> podsByName = byName(pods);
    Map<String, VolumeClaim> claimsByName = byName(claims);
    return Stream.concat(podsByName.keySet().stream(), claimsByName.keySet().stream())
        .distinct()
        .map(name ->
            new SandboxResources(
                name,
                Optional.ofNullable(podsByName.get(name)),
                Optional.ofNullable(claimsByName.get(name))))
        .toList();
  }

  private static <T extends Resource> Map<String, T> byName(List<T> resources) {
    return resources.stream().collect(Collectors.toMap(Resource::name, Function.identity()));
  }

  List<Pod> cachedPods() {
    return pods.all();
  }

  /** Also those that are being deleted. */
  List<VolumeClaim> cachedClaims() {
    return claims.all();
  }

  Optional<SandboxRegistry.Entry> running(SandboxResources found) {
    return found
        .readableLease()
        .filter(Lease::isRunning)
        .flatMap(lease ->
            found
                .livePod(lease)
                .flatMap(supervisors::remote)
                .map(remote -> new SandboxRegistry.Entry(lease.info(), remote)));
  }

  private static Map<String, Object> metadata(Lease lease) {
    return Json.object(
        "labels", Map.of(Resource.OWNER, lease.info().owner(), Resource.SANDBOX, lease.info().id()),
        "annotations", Map.of(Lease.ANNOTATION, Json.write(lease.toJson())));
  }

  /** Writes a lease whatever the resource has now. Throws if that is gone. */
  void record(Resource resource, Lease lease) {
    if (client.patch(resource, metadata(lease)).filter(it -> !it.isBeingDeleted()).isEmpty()) {
      throw HttpError.gone();
    }
  }

  private boolean compareAndSwap(SandboxResources found, Lease next) {
    Resource holder = found.leaseHolder().orElseThrow(HttpError::gone);
    return client.patchIfUnchanged(holder, metadata(next), Map.of()).isPresent();
  }

  /**
   * Sets a sandbox's lease, and tells its supervisor. If that fails, the change is undone.
   *
   * @param edit is called again if another server has changed the sandbox meanwhile
   */
  void change(String id, Function<SandboxResources, Lease> edit) {
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
      SandboxResources found = current(id);
      Lease edited = edit.apply(found);
      Lease previous = found.lease().orElseThrow(HttpError::gone);
      Lease next = edited.following(previous);
      Pod pod = found.livePod(next).orElseThrow(HttpError::gone);
      if (found.claim().isEmpty()) {
        // No sweep can tell this pod later, and it enforces its own deadline.
        ask(pod, "renew", next.toJson());
        if (compareAndSwap(found, next)) {
          return;
        }
      } else if (compareAndSwap(found, next)) {
        try {
          tell(pod, next);
          return;
        } catch (HttpError | BermException e) {
          undo(found.name(), next, previous);
          throw e;
        }
      }
    }
    throw new HttpError(409, "other requests keep changing sandbox " + id + "; try again");
  }

  private void undo(String name, Lease failed, Lease previous) {
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
      SandboxResources found = currentByName(name);
      if (found.lease().filter(now -> now.revision() == failed.revision()).isEmpty()
          || compareAndSwap(found, previous.following(failed))) {
        return;
      }
    }
  }

  /** When this returns, the supervisor has frozen or thawed the sandbox as the lease says. */
  void tell(Pod pod, Lease lease) {
    ask(pod, "renew", lease.toJson());
    if (lease.isRunning()) {
      record(pod, lease);
    } else {
      client.patch(pod, metadata(lease)); // the pod may have ended by now
    }
  }

  JsonBody ask(Pod pod, String action, Map<?, ?> body) {
    try {
      return supervisors.ask(supervisors.remote(pod).orElseThrow(HttpError::gone), action, body);
    } catch (IOException e) {
      throw new HttpError(502, "the sandbox's pod does not answer");
    }
  }

  @Override
  public void close() {
    pods.close();
    claims.close();
  }
}
