package dev.berm.server.kubernetes;

import dev.berm.state.Json;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The PersistentVolumeClaim of one sandbox's home. */
record VolumeClaim(Map<?, ?> json) implements Resource {
  static final Kind<VolumeClaim> KIND =
      new Kind<>("api/v1", "persistentvolumeclaims", "volume claim", VolumeClaim::new);

  /** A claim's pod is made right after it. */
  static final Duration POD_TIMEOUT = Duration.ofSeconds(15);

  /** An annotation, since the API server may rewrite the request in another unit. */
  private static final String BYTES = "berm-bytes";

  /** An empty class is the cluster's default. */
  record Size(String storageClass, long bytes) {
    static Size of(Resource annotated, String storageClass) {
      return new Size(storageClass, annotated.annotation(BYTES).map(Long::parseLong).orElse(0L));
    }

    Map<String, Object> annotations() {
      return Json.object(BYTES, Long.toString(bytes));
    }
  }

  static VolumeClaim of(String name, Size size, Optional<VolumeSnapshot> source) {
    Map<String, Object> spec =
        Json.object(
            "accessModes", List.of("ReadWriteOnce"),
            "storageClassName", size.storageClass.isEmpty() ? null : size.storageClass,
            "resources", Map.of("requests", Map.of("storage", (size.bytes >> 20) + "Mi")),
            "dataSource", source.map(VolumeSnapshot::reference).orElse(null));
    Map<String, Object> metadata =
        Map.of("name", name, "labels", Map.of(LABEL, VERSION), "annotations", size.annotations());
    return new VolumeClaim(Map.of("metadata", metadata, "spec", spec));
  }

  @Override
  public Kind<VolumeClaim> kind() {
    return KIND;
  }

  Size size() {
    return Size.of(this, Pod.text(json, "spec", "storageClassName").orElse(""));
  }
}
