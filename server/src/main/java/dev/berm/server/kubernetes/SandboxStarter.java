package dev.berm.server.kubernetes;

import dev.berm.BermException;
import dev.berm.config.PolicyKey;
import dev.berm.os.Tokens;
import dev.berm.server.HttpError;
import dev.berm.server.Quota;
import dev.berm.server.SandboxInfo;
import dev.berm.server.SandboxLifecycle;
import dev.berm.server.SandboxPolicyInputs;
import dev.berm.server.SandboxRegistry;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** Gives a new or paused sandbox a pod, and has its supervisor open it. */
record SandboxStarter(
    HostEnvironment host,
    String image,
    KubernetesClient client,
    SupervisorClient supervisors,
    SandboxStore store,
    PodFactory factory,
    WarmPool pool,
    HomeStorage storage) {
  /** The SDK gives up after a minute. */
  private static final Duration TIMEOUT = Duration.ofSeconds(50);

  private static final Duration POLL = Duration.ofMillis(50);

  /**
   * What a client has asked for.
   *
   * @param restored for a sandbox that starts with files, the change that its log gets
   */
  record Request(
      SandboxInfo info,
      SandboxPolicyInputs inputs,
      String keyName,
      Optional<Map<String, Object>> restored) {
    Lease lease(Lease.Start start) {
      return new Lease(
          info.endingAfter(inputs.request()),
          0,
          Optional.empty(),
          start,
          StoredVariables.removedFrom(inputs.request()));
    }
  }

  SandboxInfo create(Request request) {
    Quota quota = request.inputs.quota();
    Optional<VolumeClaim.Size> volume =
        storage.volumeFor(quota).filter(_ -> StoredVariables.fit(request.inputs.request()));
    if (volume.isEmpty() && request.info.onTimeout().pause()) {
      throw storage.refusal("pausing at the timeout", quota);
    }
    try {
      return create(request, PodShape.of(image, request.inputs, volume), Optional.empty());
    } catch (HttpError e) {
      if (e.status() != HomeVolume.OVERSIZED) {
        throw e;
      }
      storage.noteOversized(volume.orElseThrow());
      return create(request);
    }
  }

  SandboxInfo createFrom(Request request, VolumeSnapshot source) {
    if (!StoredVariables.fit(request.inputs.request())) {
      throw new HttpError(413, "\"envVars\" is larger than 1 MiB; keep the rest in a file");
    }
    PodShape shape = PodShape.of(image, request.inputs, Optional.of(source.size()));
    return create(request, shape, Optional.of(source));
  }

  private SandboxInfo create(Request request, PodShape shape, Optional<VolumeSnapshot> source) {
    SandboxInfo wanted = request.info;
    String name = Resource.nameFor(Tokens.make(24));
    makeRoom(request, name);
    Pod pod =
        (source.isEmpty() ? pool.claim(shape, wanted) : Optional.<Pod>empty())
            .or(() -> factory.make(name, shape, Optional.of(wanted), source))
            .orElseThrow(() -> new HttpError(503, "the cluster's answer was lost; try again"));
    Optional<VolumeClaim> claim = Optional.empty();
    try {
      if (pod.hasVolume()) {
        claim = Optional.of(unusedClaim(pod));
        new StoredVariables(client).store(claim.get(), wanted.id(), request.inputs.request());
      }
      makeRoom(request, pod.name()); // another server may have counted at the same moment
      Lease lease = open(pod, request, Instant.now().plus(TIMEOUT));
      store.record(pod, lease);
      claim.ifPresent(found -> store.record(found, lease));
      return lease.info();
    } catch (RuntimeException e) {
      claim.ifPresent(client::delete);
      client.delete(pod);
      throw e;
    }
  }

  private VolumeClaim unusedClaim(Pod pod) {
    return client
        .get(VolumeClaim.KIND, pod.name())
        .filter(claim -> !claim.isBeingDeleted() && claim.label(Resource.OWNER).isEmpty())
        .orElseThrow(() -> new HttpError(503, "the new pod has lost its volume; try again"));
  }

  SandboxInfo resume(Request request, boolean keepProcesses) {
    String id = request.info.id();
    SandboxResources found = store.current(id);
    Lease paused = found.lease().orElseThrow(() -> SandboxLifecycle.absent(id));
    if (found.isRunning(paused)) {
      return paused.info();
    }
    VolumeClaim claim = found.claim().orElseThrow(() -> SandboxLifecycle.absent(id));
    // Another server may have resumed, narrowed and paused it since the request was read.
    if (!request.info.network().equals(paused.info().network())) {
      request.info.network().requireWithin(paused.info().network());
    }
    makeRoom(request, found.name());
    boolean thaw =
        keepProcesses
            && paused.isFrozen()
            && found.livePod(paused).isPresent()
            && paused.start().policy().equals(Lease.Start.digest(request.inputs));
    Optional<Pod> started = Optional.empty();
    try {
      Lease next;
      if (thaw) {
        next = request.lease(paused.start());
      } else {
        Instant end = Instant.now().plus(TIMEOUT);
        started = Optional.of(replacePod(claim, paused, request, end));
        makeRoom(request, found.name());
        next = open(started.get(), request, end);
      }
      store.change(id, now -> requireUnchanged(now, paused, next));
      return next.info();
    } catch (RuntimeException e) {
      // Requests that reach several servers at once share one pod, and one of them records it.
      SandboxResources now = store.current(id);
      Optional<Lease> lease = now.lease();
      if (lease.filter(now::isRunning).isPresent()) {
        return lease.get().info();
      }
      if (lease.flatMap(now::livePod).isEmpty()) {
        started.ifPresent(client::delete);
      }
      throw e;
    }
  }

  private static Lease requireUnchanged(SandboxResources now, Lease paused, Lease next) {
    String id = paused.info().id();
    if (now.lease().orElseThrow(() -> SandboxLifecycle.absent(id)).revision()
        != paused.revision()) {
      throw new HttpError(409, "another request has changed sandbox " + id + "; try again");
    }
    return next;
  }

  /** Returns a pod that has run no command: a new one, or one that another server has made. */
  private Pod replacePod(VolumeClaim claim, Lease paused, Request request, Instant end) {
    PodShape shape = PodShape.of(image, request.inputs, Optional.of(claim.size()));
    for (; Instant.now().isBefore(end); LockSupport.parkNanos(POLL.toNanos())) {
      SandboxResources now = store.currentByName(claim.name());
      requireUnchanged(now, paused, paused);
      Optional<Pod> pod = now.pod();
      if (pod.isEmpty()) {
        pod = factory.makeForClaim(claim.name(), shape, Optional.of(request.info));
        if (pod.isPresent()) {
          return pod.get();
        }
      } else if (!pod.get().hasEnded()
          && now.livePod(paused).isEmpty()
          && shape.describes(pod.get())) {
        factory.complete(pod.get());
        client.patch(pod.get(), Resource.touched());
        return pod.get();
      } else if (!pod.get().isBeingDeleted()) {
        client.deleteIfUnchanged(pod.get());
      }
    }
    throw new BermException(
        "the sandbox's last pod, %s, has not gone, so its volume is not free; check its node"
            .formatted(claim.name()));
  }

  /**
   * A frozen sandbox keeps its memory, so a key has no more pods than it may have running. Those
   * that were resumed longest ago make room, and keep their files.
   */
  private void makeRoom(Request request, String name) {
    Quota quota = request.inputs.quota();
    long most = quota.amount(Quota.SANDBOXES);
    List<SandboxResources> frozen = new ArrayList<>();
    long running = 0;
    for (SandboxResources other : store.ownedBy(request.info.owner())) {
      Optional<Lease> lease = other.readableLease();
      boolean live = lease.flatMap(other::livePod).isPresent();
      boolean starting = !live && other.pod().filter(pod -> !pod.hasEnded()).isPresent();
      if (other.name().equals(name)) {
        continue;
      }
      if (starting || lease.filter(Lease::isRunning).isPresent()) {
        running++;
      } else if (live && lease.orElseThrow().isFrozen()) {
        frozen.add(other);
      }
    }
    if (running >= most) {
      throw quota.exhausted();
    }
    frozen.sort(Comparator.comparing(other -> other.lease().orElseThrow().info().started()));
    int excess = (int) Math.max(0, running + frozen.size() + 1 - most);
    for (SandboxResources other : frozen.subList(0, excess)) {
      if (!client.deleteIfUnchanged(other.pod().orElseThrow())) {
        makeRoom(request, name); // it may have been resumed
        return;
      }
    }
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

  /** Returns a lease whose timeout counts from the moment at which the sandbox was open. */
  private Lease open(Pod made, Request request, Instant end) {
    Lease wanted = request.lease(Lease.Start.of(made, request.info, request.inputs));
    Map<String, Object> fields =
        Json.object(
            "lease", wanted.toJson(),
            "terms", request.inputs.toJson(),
            "key", request.keyName,
            "variables", variables(request.inputs),
            "volume", made.hasVolume(),
            "restored", request.restored.orElse(null));
    Pod pod = made;
    for (; Instant.now().isBefore(end) && !pod.hasEnded(); LockSupport.parkNanos(POLL.toNanos())) {
      pod = store.cachedByName(made.name()).pod().filter(made::isSame).orElse(pod);
      try {
        Optional<SandboxRegistry.Remote> remote = supervisors.remote(pod);
        if (remote.isPresent()) {
          supervisors.open(remote.get(), fields);
          return request.lease(wanted.start());
        }
      } catch (IOException _) {
        // Its supervisor does not listen yet.
      }
    }
    throw new BermException(
        "the sandbox's pod has not started, or the server cannot reach it: "
            + pod.startFailure()
            + "; check its images and its volume, the room in the cluster, and the network policies");
  }
}
