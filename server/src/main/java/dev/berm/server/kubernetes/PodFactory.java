package dev.berm.server.kubernetes;

import dev.berm.server.SandboxInfo;
import java.util.Optional;

/** Makes pods, with their claims and secrets. A pod for no sandbox is a warm one. */
record PodFactory(KubernetesClient client, SupervisorClient supervisors) {
  /** With a new claim, if the shape has a volume. Empty if the name is taken. */
  Optional<Pod> make(
      String name, PodShape shape, Optional<SandboxInfo> info, Optional<VolumeSnapshot> source) {
    if (shape.volume().isEmpty()) {
      return makeForClaim(name, shape, info);
    }
    Optional<VolumeClaim> claim =
        client.create(VolumeClaim.KIND, VolumeClaim.of(name, shape.volume().get(), source));
    Optional<Pod> pod = Optional.empty();
    try {
      pod = claim.flatMap(_ -> makeForClaim(name, shape, info));
      return pod;
    } finally {
      if (pod.isEmpty()) {
        claim.ifPresent(client::delete);
      }
    }
  }

  /** For the claim that has this name. Empty if that has a pod already. */
  Optional<Pod> makeForClaim(String name, PodShape shape, Optional<SandboxInfo> info) {
    Optional<Pod> made = client.create(Pod.KIND, PodTemplate.of(name, shape, info));
    try {
      made.ifPresent(this::complete);
      return made;
    } catch (RuntimeException e) {
      made.ifPresent(client::delete);
      throw e;
    }
  }

  /** Lets a new pod's supervisor start. Any server may do this again. */
  void complete(Pod made) {
    PodTemplate.requireNoSidecars(made);
    supervisors.issueCredentials(made);
  }
}
