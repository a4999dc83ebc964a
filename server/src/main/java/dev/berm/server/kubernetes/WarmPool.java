package dev.berm.server.kubernetes;

import dev.berm.BermException;
import dev.berm.os.Diagnostics;
import dev.berm.server.HttpError;
import dev.berm.server.SandboxInfo;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Pods that have started, and belong to no key yet. Every server tends the same pool: they choose
 * the same name for the next pod, so only one of them makes it.
 */
final class WarmPool implements AutoCloseable {
  /** Bounds how long a pod has an image whose tag has since been pushed again. */
  static final Duration MAX_AGE = Duration.ofHours(1);

  /**
   * Servers disagree on the shapes during a rollout, and a shape's pods may always fail. So none is
   * replaced sooner than this.
   */
  private static final Duration MIN_AGE = Duration.ofSeconds(20);

  private static final Duration TICK = Duration.ofMillis(500);
  private static final int TICKS_PER_SHAPES = 10;
  private static final String PREFIX = "berm-pool-";

  private final KubernetesClient client;
  private final SandboxStore store;
  private final PodFactory factory;
  private final HomeStorage storage;
  private final Diagnostics diagnostics;
  private final Thread thread;

  /** The uids of the pods whose supervisors have answered this server. */
  private final Set<String> answered = ConcurrentHashMap.newKeySet();

  private final Map<PodShape, Instant> failed = new HashMap<>();

  /** The pods go to the shapes in turn, so the first ones get them if there are too few. */
  WarmPool(
      KubernetesClient client,
      SandboxStore store,
      PodFactory factory,
      HomeStorage storage,
      int size,
      Supplier<List<PodShape>> shapes,
      Diagnostics diagnostics) {
    this.client = client;
    this.store = store;
    this.factory = factory;
    this.storage = storage;
    this.diagnostics = diagnostics;
    this.thread = Thread.ofPlatform().daemon().unstarted(() -> tend(size, shapes));
  }

  void start() {
    thread.start();
  }

  private List<Pod> pods() {
    return store.cachedPods().stream()
        .filter(pod -> pod.isWarm() && !pod.isBeingDeleted())
        .sorted(Comparator.comparing(Pod::created).thenComparing(Pod::name))
        .toList();
  }

  /** The owner's label is set by compare-and-swap and never removed, so a pod serves one key. */
  Optional<Pod> claim(PodShape shape, SandboxInfo info) {
    for (Pod pod : pods()) {
      if (shape.describes(pod) && pod.isReady() && answered.contains(pod.uid())) {
        Map<String, Object> metadata = Resource.touched();
        metadata.put("labels", Map.of(Resource.OWNER, info.owner()));
        Duration deadline =
            Duration.between(pod.created(), Instant.now()).plus(PodTemplate.deadline(shape, info));
        Optional<Map<?, ?>> claimed =
            client.patchIfUnchanged(
                pod, metadata, Map.of("activeDeadlineSeconds", deadline.toSeconds()));
        if (claimed.isPresent()) {
          return claimed.map(Pod::new);
        }
      }
    }
    return Optional.empty();
  }

  private void tend(int size, Supplier<List<PodShape>> shapes) {
    Optional<List<PodShape>> wanted = Optional.empty();
    try {
      for (long tick = 0; ; tick++) {
        try {
          if (tick % TICKS_PER_SHAPES == 0) {
            wanted = Optional.of(inTurn(shapes.get(), size));
          }
          wanted.ifPresent(this::reconcile);
        } catch (BermException e) {
          diagnostics.report("cannot keep warm pods: " + e.getMessage());
        }
        Thread.sleep(TICK);
      }
    } catch (InterruptedException _) {
      // Closed.
    }
  }

  static List<PodShape> inTurn(List<PodShape> shapes, int size) {
    return Collections.nCopies(size, shapes.stream().distinct().toList()).stream()
        .flatMap(List::stream)
        .limit(size)
        .toList();
  }

  private void reconcile(List<PodShape> wanted) {
    List<Pod> pods = pods();
    answered.retainAll(pods.stream().map(Pod::uid).toList());
    List<PodShape> missing = new ArrayList<>(wanted);
    for (Pod pod : pods) {
      Optional<PodShape> shape = missing.stream().filter(each -> each.describes(pod)).findFirst();
      boolean spent =
          shape.isEmpty()
              || pod.hasEnded()
              || pod.isOlderThan(pod.isReady() ? MAX_AGE : PodTemplate.OPEN_TIMEOUT);
      if (spent && pod.isOlderThan(MIN_AGE)) {
        client.deleteIfUnchanged(pod);
      } else if (shape.isPresent()) {
        missing.remove(shape.get());
        prepare(pod, shape.get());
      }
    }
    if (pods.size() < wanted.size()) {
      failed.values().removeIf(time -> Instant.now().isAfter(time.plus(MIN_AGE)));
      missing.stream().filter(shape -> !failed.containsKey(shape)).findFirst().ifPresent(this::add);
    }
  }

  /** A supervisor's first request is slow, so it should not be a client's. */
  private void prepare(Pod pod, PodShape shape) {
    if (pod.lacksSecret()) {
      factory.complete(pod); // its server has died
    } else if (pod.isReady() && !answered.contains(pod.uid())) {
      try {
        store.ask(pod, "prepare", Map.of("disk", shape.volume().isPresent() ? shape.disk() : 0));
        answered.add(pod.uid());
      } catch (HttpError e) {
        if (e.status() == HomeVolume.OVERSIZED) {
          storage.noteOversized(shape.volume().orElseThrow());
        }
      }
    }
  }

  private void add(PodShape shape) {
    // A claim with no pod and no lease may be one that another server is making this pod for.
    Stream<VolumeClaim> settled =
        store.cachedClaims().stream()
            .filter(
                claim -> claim.isBeingDeleted() || claim.annotation(Lease.ANNOTATION).isPresent());
    long last =
        Stream.<Resource>concat(store.cachedPods().stream(), settled)
            .map(Resource::name)
            .filter(name -> name.matches(PREFIX + "\\d{1,18}"))
            .mapToLong(name -> Long.parseLong(name.substring(PREFIX.length())))
            .max()
            .orElse(0);
    try {
      factory.make(PREFIX + (last + 1), shape, Optional.empty(), Optional.empty());
    } catch (BermException e) {
      failed.put(shape, Instant.now());
      throw e;
    }
  }

  /** The pods stay, for the other servers. */
  @Override
  public void close() {
    thread.interrupt();
  }
}
