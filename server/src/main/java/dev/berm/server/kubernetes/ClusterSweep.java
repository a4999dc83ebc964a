package dev.berm.server.kubernetes;

import dev.berm.BermException;
import dev.berm.os.Diagnostics;
import dev.berm.server.HttpError;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/**
 * Deletes what has ended, and completes what a server has left when it died. Every server does
 * this, so each step is decided on a fresh read, and fails if the resource has changed since.
 */
final class ClusterSweep {
  /** A pod normally ends itself. This grace allows for clock skew before a server deletes it. */
  private static final Duration OVERDUE = Duration.ofSeconds(10);

  /** Snapshots are listed and not watched, since a cluster may lack their API. */
  private static final Duration SNAPSHOT_INTERVAL = Duration.ofSeconds(10);

  enum Step {
    DELETE_CLAIM,
    DELETE_POD,
    TELL_SUPERVISOR
  }

  private final KubernetesClient client;
  private final SandboxStore store;
  private final ClusterSnapshots snapshots;
  private final Diagnostics diagnostics;
  private final Set<String> telling = ConcurrentHashMap.newKeySet();
  private Instant nextSnapshots = Instant.EPOCH;

  ClusterSweep(
      KubernetesClient client,
      SandboxStore store,
      ClusterSnapshots snapshots,
      Diagnostics diagnostics) {
    this.client = client;
    this.store = store;
    this.snapshots = snapshots;
    this.diagnostics = diagnostics;
  }

  void run(Predicate<String> revoked) {
    for (SandboxResources cached : store.allCached()) {
      reporting(() -> {
        if (nextStep(cached, revoked).isPresent() && !telling.contains(cached.name())) {
          SandboxResources found = store.currentByName(cached.name());
          nextStep(found, revoked).ifPresent(step -> take(step, found));
        }
      });
    }
    if (Instant.now().isAfter(nextSnapshots)) {
      nextSnapshots = Instant.now().plus(SNAPSHOT_INTERVAL);
      reporting(() -> snapshots.sweep(revoked));
    }
  }

  private void reporting(Runnable work) {
    try {
      work.run();
    } catch (BermException e) {
      diagnostics.report(e.getMessage());
    } catch (HttpError _) {
      // A supervisor does not answer. The next sweep tries again.
    }
  }

  /** Throws if the lease cannot be read, and so leaves such a sandbox alone. */
  static Optional<Step> nextStep(SandboxResources found, Predicate<String> revoked) {
    Optional<Lease> lease = found.lease();
    Optional<Pod> pod = found.pod().filter(each -> !each.isBeingDeleted());
    if (lease.isEmpty()) {
      if (found.pod().isEmpty()) {
        return found
            .claim()
            .filter(claim -> claim.isOlderThan(VolumeClaim.POD_TIMEOUT))
            .map(_ -> Step.DELETE_CLAIM);
      }
      return pod.filter(each ->
              (each.hasVolume() && found.claim().isEmpty())
                  || (!each.isWarm() && (each.hasEnded() || each.isAbandoned())))
          .map(_ -> Step.DELETE_POD);
    }
    Lease wanted = lease.get();
    Optional<Pod> live = found.livePod(wanted);
    boolean overdue = live.isEmpty() || Instant.now().isAfter(wanted.info().end().plus(OVERDUE));
    if ((wanted.isOver() && overdue) || revoked.test(wanted.info().owner())) {
      return found.claim().map(_ -> Step.DELETE_CLAIM).or(() -> pod.map(_ -> Step.DELETE_POD));
    }
    if (live.isEmpty()) {
      return pod.filter(each -> each.hasEnded() || each.isAbandoned()).map(_ -> Step.DELETE_POD);
    }
    return Lease.on(live.get()).filter(told -> told.revision() == wanted.revision()).isEmpty()
        ? Optional.of(Step.TELL_SUPERVISOR)
        : Optional.empty();
  }

  private void take(Step step, SandboxResources found) {
    switch (step) {
      case DELETE_CLAIM -> client.deleteIfUnchanged(found.claim().orElseThrow());
      case DELETE_POD -> client.deleteIfUnchanged(found.pod().orElseThrow());
      case TELL_SUPERVISOR -> {
        telling.add(found.name());
        Thread.ofPlatform().daemon().start(() -> tell(found)); // a lost node delays no other step
      }
    }
  }

  private void tell(SandboxResources found) {
    try {
      reporting(() -> store.tell(found.pod().orElseThrow(), found.lease().orElseThrow()));
    } finally {
      telling.remove(found.name());
    }
  }
}
