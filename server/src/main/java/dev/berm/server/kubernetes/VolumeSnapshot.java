package dev.berm.server.kubernetes;

import dev.berm.server.Snapshot;
import dev.berm.state.Json;
import java.util.Map;
import java.util.Optional;

/** A snapshot of a {@link VolumeClaim}, in the cluster's default VolumeSnapshotClass. */
record VolumeSnapshot(Map<?, ?> json) implements Resource {
  private static final String GROUP = "snapshot.storage.k8s.io";

  static final Kind<VolumeSnapshot> KIND =
      new Kind<>("apis/" + GROUP + "/v1", "volumesnapshots", "snapshot", VolumeSnapshot::new);

  /** The annotation with Berm's own record. It is set last, so it marks a complete snapshot. */
  static final String RECORD = "berm-snapshot";

  private static final String STORAGE_CLASS = "berm-storage-class";
  private static final String TEMPORARY = "berm-temporary";

  static VolumeSnapshot of(Snapshot snapshot, VolumeClaim source) {
    Map<String, Object> annotations = source.size().annotations();
    annotations.put(STORAGE_CLASS, source.size().storageClass());
    Map<String, Object> labels = Json.object(LABEL, VERSION, OWNER, snapshot.owner());
    labels.put(TEMPORARY, Boolean.toString(snapshot.temporary()));
    String name = Resource.nameFor(snapshot.id());
    return new VolumeSnapshot(
        Json.object(
            "apiVersion",
            GROUP + "/v1",
            "kind",
            "VolumeSnapshot",
            "metadata",
            Map.of("name", name, "labels", labels, "annotations", annotations),
            "spec",
            Map.of("source", Map.of("persistentVolumeClaimName", source.name()))));
  }

  @Override
  public Kind<VolumeSnapshot> kind() {
    return KIND;
  }

  /** For a claim's dataSource. */
  Map<String, String> reference() {
    return Map.of("apiGroup", GROUP, "kind", "VolumeSnapshot", "name", name());
  }

  /** That of its source, which some drivers require of a claim that restores it. */
  VolumeClaim.Size size() {
    return VolumeClaim.Size.of(this, annotation(STORAGE_CLASS).orElse(""));
  }

  boolean isTemporary() {
    return label(TEMPORARY).equals(Optional.of("true"));
  }

  /** From then on, writes to the source no longer reach it. It may still be uploading. */
  boolean isCut() {
    return isReady() || Pod.text(json, "status", "creationTime").isPresent();
  }

  boolean isReady() {
    return Json.map(json, "status").get("readyToUse") instanceof Boolean ready && ready;
  }

  Optional<String> error() {
    return Pod.text(json, "status", "error", "message");
  }
}
