package dev.berm.server.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.os.Diagnostics;
import dev.berm.os.Tokens;
import dev.berm.server.HttpError;
import dev.berm.server.JsonBody;
import dev.berm.server.Snapshot;
import dev.berm.state.Json;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;
import java.util.function.Predicate;

/**
 * Snapshots as VolumeSnapshots. Cloning a claim would not do: Kubernetes allows that only while the
 * source is not in use, and with WaitForFirstConsumer it would happen only at a later create.
 */
record ClusterSnapshots(KubernetesClient client, SandboxStore store, Diagnostics diagnostics) {
  private static final int VERSION = 1;
  private static final Duration CUT_TIMEOUT = Duration.ofSeconds(50);
  private static final Duration READY_TIMEOUT = Duration.ofMinutes(5);

  /** The snapshot controller retries, and clears an error that was only a conflict. */
  private static final Duration ERROR_TIMEOUT = Duration.ofSeconds(5);

  private static final Duration POLL = Duration.ofMillis(100);
  private static final int POLLS_PER_HEARTBEAT = 10;

  /** Empty if the cluster lacks the API. */
  private List<VolumeSnapshot> list(String selector) {
    return client.listIfServed(VolumeSnapshot.KIND, selector).orElse(List.of()).stream()
        .filter(snapshot -> !snapshot.isBeingDeleted())
        .toList();
  }

  private List<VolumeSnapshot> lasting(String owner) {
    return list(Resource.selector(Resource.OWNER, owner)).stream()
        .filter(snapshot -> !snapshot.isTemporary())
        .toList();
  }

  /** Counts those that are still being taken. */
  long bytes(String owner) {
    return lasting(owner).stream().mapToLong(snapshot -> snapshot.size().bytes()).sum();
  }

  List<Snapshot> ownedBy(String owner) {
    return lasting(owner).stream().flatMap(snapshot -> read(snapshot).stream()).toList();
  }

  private Optional<Snapshot> read(VolumeSnapshot snapshot) {
    try {
      return snapshot
          .annotation(VolumeSnapshot.RECORD)
          .map(text -> {
            JsonBody stored = JsonBody.parse(text.getBytes(UTF_8));
            long version = stored.number("version", 1, Integer.MAX_VALUE).orElse(0L);
            if (version != VERSION) {
              throw new HttpError(400, "its format version is " + version);
            }
            return Snapshot.of(stored);
          });
    } catch (HttpError | DateTimeException e) {
      diagnostics.report(
          "cannot read the snapshot %s: %s; upgrade Berm, or delete it if it is damaged"
              .formatted(snapshot.name(), e.getMessage()));
      return Optional.empty();
    }
  }

  Optional<VolumeSnapshot> find(Snapshot snapshot) {
    return client
        .get(VolumeSnapshot.KIND, Resource.nameFor(snapshot.id()))
        .filter(found -> !found.isBeingDeleted() && found.belongsTo(snapshot.owner()));
  }

  /**
   * The supervisor thaws by itself, unless this server keeps extending the hold.
   *
   * @param requireRoom throws unless the key may store that many more bytes
   */
  void take(Snapshot snapshot, Pod pod, VolumeClaim source, LongConsumer requireRoom) {
    if (client.listIfServed(VolumeSnapshot.KIND, Resource.LABEL + "=none").isEmpty()) {
      throw new HttpError(
          501,
          "Berm does not support snapshots and forks on a cluster without VolumeSnapshots; install the snapshot controller");
    }
    requireRoom.accept(source.size().bytes());
    String token = Tokens.make(16);
    Map<String, String> hold = Map.of("token", token);
    store.ask(pod, "hold", hold);
    try {
      try {
        client.create(VolumeSnapshot.KIND, VolumeSnapshot.of(snapshot, source));
        requireRoom.accept(0); // another request may have counted at the same moment
        await(snapshot, VolumeSnapshot::isCut, CUT_TIMEOUT, () -> store.ask(pod, "extend", hold));
      } finally {
        store.ask(pod, "release", hold);
      }
      VolumeSnapshot ready = await(snapshot, VolumeSnapshot::isReady, READY_TIMEOUT, () -> {});
      Map<String, Object> record = Json.object("version", VERSION);
      record.putAll(snapshot.toJson());
      Map<String, String> annotations =
          Map.of(
              VolumeSnapshot.RECORD, Json.write(record),
              Resource.TOUCHED, Instant.now().toString());
      if (client
          .patch(ready, Map.of("annotations", annotations))
          .map(Resource::isBeingDeleted)
          .orElse(true)) {
        throw failure("it was deleted");
      }
    } catch (RuntimeException e) {
      find(snapshot).ifPresent(client::delete);
      throw e;
    }
  }

  private VolumeSnapshot await(
      Snapshot snapshot, Predicate<VolumeSnapshot> done, Duration timeout, Runnable heartbeat) {
    Instant end = Instant.now().plus(timeout);
    Instant lastWell = Instant.now();
    for (int polls = 1; ; polls++) {
      VolumeSnapshot found = find(snapshot).orElseThrow(() -> failure("it was deleted"));
      if (done.test(found)) {
        return found;
      }
      Instant now = Instant.now();
      lastWell = found.error().isEmpty() ? now : lastWell;
      if (now.isAfter(end) || now.isAfter(lastWell.plus(ERROR_TIMEOUT))) {
        throw failure(found.error().orElse("it took over " + timeout.toSeconds() + " seconds"));
      }
      if (polls % POLLS_PER_HEARTBEAT == 0) {
        heartbeat.run();
        client.patch(found, Resource.touched());
      }
      LockSupport.parkNanos(POLL.toNanos());
    }
  }

  private static BermException failure(String cause) {
    return new BermException(
        "the cluster has not taken the snapshot: "
            + cause
            + "; check its CSI driver, and that it has a default VolumeSnapshotClass");
  }

  /** Deletes those of revoked keys, and those that a server has left when it died. */
  void sweep(Predicate<String> revoked) {
    for (VolumeSnapshot snapshot : list(Resource.SELECTOR)) {
      boolean unfinished =
          snapshot.isTemporary() || snapshot.annotation(VolumeSnapshot.RECORD).isEmpty();
      if ((unfinished && snapshot.isAbandoned())
          || snapshot.label(Resource.OWNER).filter(revoked).isPresent()) {
        client.deleteIfUnchanged(snapshot);
      }
    }
  }
}
