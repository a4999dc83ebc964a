package dev.berm.server.kubernetes;

import dev.berm.BermException;
import dev.berm.server.PausedSandbox;
import java.util.Optional;

/**
 * The pod and the claim that have one name. Since names are unique, a volume never has two pods,
 * which ReadWriteOnce alone would allow on one node.
 *
 * <p>The claim's lease is the sandbox's state, and the pod's shows what its supervisor was last
 * told. A sandbox whose home is in memory has only the pod's.
 */
record SandboxResources(String name, Optional<Pod> pod, Optional<VolumeClaim> claim) {
  SandboxResources {
    claim = claim.filter(found -> !found.isBeingDeleted());
  }

  Optional<Resource> leaseHolder() {
    return claim.<Resource>map(found -> found).or(() -> pod.filter(found -> !found.hasVolume()));
  }

  /** Empty until the sandbox has taken commands. Throws if it cannot be read. */
  Optional<Lease> lease() {
    return leaseHolder().flatMap(Lease::on);
  }

  /** One lease that cannot be read must not fail a listing. The sweep reports it. */
  Optional<Lease> readableLease() {
    try {
      return lease();
    } catch (BermException _) {
      return Optional.empty();
    }
  }

  /** The pod that has the lease's processes, and not a later one that is still starting. */
  Optional<Pod> livePod(Lease lease) {
    return pod.filter(
        found -> !found.hasEnded() && (claim.isEmpty() || found.uid().equals(lease.start().pod())));
  }

  boolean isRunning(Lease lease) {
    return lease.isRunning() && livePod(lease).isPresent();
  }

  /** A sandbox that has lost its pod comes back with its files, until its timeout. */
  Optional<PausedSandbox.Kind> paused(Lease lease) {
    boolean lost = claim.isPresent() && lease.isRunning() && livePod(lease).isEmpty();
    return lost ? Optional.of(PausedSandbox.Kind.SHUTDOWN) : lease.paused();
  }
}
