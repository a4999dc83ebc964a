package dev.berm.server.kubernetes;

import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.rules.SettingSource;
import dev.berm.os.Diagnostics;
import dev.berm.server.HttpError;
import dev.berm.server.JsonBody;
import dev.berm.server.PausedSandbox;
import dev.berm.server.Quota;
import dev.berm.server.SandboxInfo;
import dev.berm.server.SandboxLifecycle;
import dev.berm.server.SandboxPolicyInputs;
import dev.berm.server.SandboxRegistry;
import dev.berm.server.Snapshot;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Sandboxes as the pods, volumes and snapshots of one namespace. All state is in those, so any
 * number of servers can share them.
 */
public final class Cluster implements SandboxRegistry {
  public static final String NAME = "kubernetes";

  private static final List<PolicyKey> LOCAL_ONLY =
      List.of(
          PolicyKey.READ,
          PolicyKey.WRITE,
          PolicyKey.HOST_PORTS,
          PolicyKey.COMMANDS,
          PolicyKey.IO,
          PolicyKey.ROOTFS);

  /**
   * From the command line.
   *
   * @param image one that holds this Berm
   * @param storageClass empty for the cluster's default
   */
  public record Options(
      String namespace, String image, Optional<String> storageClass, int warmPods) {}

  private final KubernetesClient client;
  private final SandboxStore store;
  private final HomeStorage storage;
  private final WarmPool pool;
  private final SandboxStarter starter;
  private final ClusterSnapshots snapshots;
  private final ClusterSweep sweep;
  private final StoredVariables variables;

  /** The supplier gives the inputs that warm pods should serve, the most wanted first. */
  public Cluster(
      HostEnvironment host,
      Options options,
      Supplier<List<SandboxPolicyInputs>> expected,
      Diagnostics diagnostics) {
    client = new KubernetesClient(host, KubernetesClient.SERVICE_ACCOUNT, options.namespace);
    SupervisorClient supervisors = new SupervisorClient(client);
    PodFactory factory = new PodFactory(client, supervisors);
    store = new SandboxStore(client, supervisors, diagnostics);
    storage = new HomeStorage(client, options.storageClass, diagnostics);
    Supplier<List<PodShape>> shapes =
        () ->
            expected.get().stream()
                .map(
                    inputs -> PodShape.of(options.image, inputs, storage.volumeFor(inputs.quota())))
                .toList();
    pool = new WarmPool(client, store, factory, storage, options.warmPods, shapes, diagnostics);
    starter =
        new SandboxStarter(host, options.image, client, supervisors, store, factory, pool, storage);
    snapshots = new ClusterSnapshots(client, store, diagnostics);
    sweep = new ClusterSweep(client, store, snapshots, diagnostics);
    variables = new StoredVariables(client);
    pool.start();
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

  private void checkNew(SandboxInfo wanted, SandboxPolicyInputs inputs) {
    check(inputs);
    // A pause at the timeout needs no server, so nothing could refuse it then.
    if (wanted.onTimeout().pause()) {
      long bytes = storage.volumeFor(inputs.quota()).map(VolumeClaim.Size::bytes).orElse(0L);
      requireStorage(wanted.owner(), inputs.quota(), bytes);
    }
  }

  /** A volume counts with its whole size, since the cluster reserves that. */
  private void requireStorage(String owner, Quota quota, long more) {
    long most = quota.amount(Quota.STORAGE);
    long paused =
        store.ownedBy(owner).stream()
            .filter(found -> found.readableLease().flatMap(Lease::paused).isPresent())
            .flatMap(found -> found.claim().stream())
            .mapToLong(claim -> claim.size().bytes())
            .sum();
    if (most > 0 && paused + snapshots.bytes(owner) + more > most) {
      throw quota.storageExhausted();
    }
  }

  @Override
  public SandboxInfo create(SandboxInfo wanted, SandboxPolicyInputs inputs, String keyName) {
    checkNew(wanted, inputs);
    return starter.create(new SandboxStarter.Request(wanted, inputs, keyName, Optional.empty()));
  }

  @Override
  public SandboxInfo createFrom(
      Snapshot snapshot, SandboxInfo wanted, SandboxPolicyInputs inputs, String keyName) {
    VolumeSnapshot source =
        snapshots
            .find(snapshot)
            .orElseThrow(
                () -> new HttpError(404, "snapshot " + snapshot.reference() + " was not found"));
    checkNew(wanted, inputs);
    Optional<Map<String, Object>> change = Optional.of(change("restore", snapshot));
    return starter.createFrom(new SandboxStarter.Request(wanted, inputs, keyName, change), source);
  }

  /** For a sandbox's audit log. */
  private static Map<String, Object> change(String action, Snapshot snapshot) {
    return Json.object(
        "action", action, "snapshot", snapshot.temporary() ? null : snapshot.reference());
  }

  @Override
  public SandboxInfo resume(
      SandboxInfo wanted, SandboxPolicyInputs inputs, String keyName, boolean keepProcesses) {
    check(inputs);
    Optional<Map<String, Object>> change = Optional.of(Json.object("action", "resume"));
    return starter.resume(
        new SandboxStarter.Request(wanted, inputs, keyName, change), keepProcesses);
  }

  @Override
  public Optional<Entry> find(String id) {
    return store.running(store.current(id));
  }

  @Override
  public Optional<Entry> findCached(String id) {
    return store.running(store.cached(id));
  }

  @Override
  public List<SandboxInfo> ownedBy(String owner) {
    return store.ownedBy(owner).stream()
        .flatMap(found -> store.running(found).stream())
        .map(Entry::info)
        .toList();
  }

  @Override
  public List<Entry> all() {
    return store.allCached().stream().flatMap(found -> store.running(found).stream()).toList();
  }

  @Override
  public Optional<PausedSandbox> findPaused(String id, Optional<String> owner) {
    SandboxResources found = store.current(id);
    Optional<Lease> lease =
        owner.isEmpty()
            ? found.readableLease()
            : found.claim().filter(claim -> claim.belongsTo(owner.get())).flatMap(Lease::on);
    return lease.flatMap(it ->
        found.paused(it).map(kind -> new PausedSandbox(it.info(), variables.request(it), kind)));
  }

  @Override
  public Optional<PausedSandbox> findPausedByToken(Predicate<String> token) {
    return store.allCached().stream()
        .flatMap(found -> found.readableLease().stream())
        .filter(lease -> token.test(lease.info().token()))
        .findFirst()
        .flatMap(lease -> findPaused(lease.info().id(), Optional.empty()));
  }

  @Override
  public boolean hasPaused(String id, String owner) {
    SandboxResources found = store.current(id);
    return found.claim().filter(claim -> claim.belongsTo(owner)).isPresent()
        && found.readableLease().filter(Lease::isOver).isEmpty();
  }

  @Override
  public Stream<SandboxInfo> pausedOf(String owner) {
    return store.ownedBy(owner).stream()
        .flatMap(found -> found.readableLease().filter(it -> found.paused(it).isPresent()).stream())
        .map(Lease::info);
  }

  /** For a sandbox that was running a moment ago. */
  private static Lease runningLease(SandboxResources found, String id) {
    Lease lease =
        found.lease().filter(it -> !it.isOver()).orElseThrow(() -> SandboxLifecycle.absent(id));
    if (found.paused(lease).isPresent()) {
      throw new HttpError(409, "sandbox " + id + " is paused; connect to it first");
    }
    return lease;
  }

  private static Pod podOf(SandboxResources found, Lease lease) {
    return found.livePod(lease).orElseThrow(HttpError::gone);
  }

  private VolumeClaim claimFor(String call, SandboxResources found, Lease lease) {
    return found.claim().orElseThrow(() -> storage.refusal(call, lease.start().quota()));
  }

  /** Another server may have narrowed the network since this info was read. */
  @Override
  public void renew(SandboxInfo info) {
    store.change(
        info.id(),
        found -> {
          Lease lease = runningLease(found, info.id());
          return lease.with(info.with(lease.info().network()));
        });
  }

  /** The supervisor decides whether it is narrower, again if another server came between. */
  @Override
  public void narrow(SandboxInfo info) {
    store.change(
        info.id(),
        found -> {
          Lease lease = runningLease(found, info.id());
          store.ask(podOf(found, lease), "narrow", info.toJson());
          return lease.with(lease.info().with(info.network()));
        });
  }

  @Override
  public void pause(SandboxInfo info, boolean keepProcesses) {
    store.change(
        info.id(),
        found -> {
          Lease lease = runningLease(found, info.id());
          long bytes = claimFor("pausing", found, lease).size().bytes();
          requireStorage(info.owner(), lease.start().quota(), bytes);
          return lease.pausedAs(PausedSandbox.Kind.of(keepProcesses));
        });
  }

  @Override
  public JsonBody request(String id) {
    SandboxResources found = store.current(id);
    Lease lease = runningLease(found, id);
    claimFor("forks", found, lease);
    return variables.request(lease);
  }

  @Override
  public void snapshot(Snapshot snapshot) {
    SandboxResources found = store.current(snapshot.sandbox());
    Lease lease = runningLease(found, snapshot.sandbox());
    snapshots.take(
        snapshot,
        podOf(found, lease),
        claimFor("snapshots", found, lease),
        bytes -> {
          if (!snapshot.temporary()) {
            requireStorage(snapshot.owner(), lease.start().quota(), bytes);
          }
        });
    try {
      String action = snapshot.temporary() ? "fork" : "snapshot";
      store.ask(podOf(found, lease), "log", change(action, snapshot));
    } catch (HttpError _) {
      // The sandbox has ended since. The snapshot is complete all the same.
    }
  }

  @Override
  public List<Snapshot> snapshotsOf(String owner) {
    return snapshots.ownedBy(owner);
  }

  @Override
  public void delete(Snapshot snapshot) {
    snapshots.find(snapshot).ifPresent(client::delete);
  }

  @Override
  public List<?> metrics(SandboxInfo info, long start, long end) {
    SandboxResources found = store.current(info.id());
    Pod pod = podOf(found, runningLease(found, info.id()));
    JsonBody answer = store.ask(pod, "metrics", Map.of("start", start, "end", end));
    return Json.list(answer.members(), "samples");
  }

  /** The claim goes first, since a sandbox that has only lost its pod counts as paused. */
  @Override
  public void end(String id, String cause) {
    SandboxResources found = store.current(id);
    found.claim().ifPresent(client::delete);
    found
        .pod()
        .ifPresent(pod -> {
          try {
            if (!pod.hasEnded()) {
              store.ask(pod, "end", Map.of("cause", cause));
            }
          } catch (HttpError _) {
            // Deleting the pod still ends it; only its log lacks the cause.
          }
          client.delete(pod);
        });
  }

  @Override
  public Optional<Map<?, ?>> logs(String id, String owner, JsonBody query) {
    SandboxResources found = store.current(id);
    return found
        .readableLease()
        .filter(lease -> !lease.isOver() && lease.info().owner().equals(owner))
        .flatMap(found::livePod)
        .map(pod -> store.ask(pod, "logs", query.members()).members());
  }

  @Override
  public void sweep(Predicate<String> revoked) {
    sweep.run(revoked);
  }

  /** The pods keep running. */
  @Override
  public void close() {
    pool.close();
    store.close();
    client.close();
  }
}
