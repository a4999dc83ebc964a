package dev.berm.server.kubernetes;

import dev.berm.state.Json;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** An object of Kubernetes' API, as JSON. */
sealed interface Resource permits Pod, VolumeClaim, VolumeSnapshot, Secret {
  /** The label of all that Berm makes, with the version of the protocol. */
  String LABEL = "berm-sandbox";

  String VERSION = "1";
  String SELECTOR = LABEL + "=" + VERSION;

  /** Labels with the ids of a key and of a sandbox. */
  String OWNER = "berm-owner";

  String SANDBOX = "berm-id";

  /** An annotation with the time at which a server last worked on an unfinished object. */
  String TOUCHED = "berm-touched";

  /** Longer than a server waits for a pod, and than the SDK waits for a server. */
  Duration ABANDONED = Duration.ofSeconds(70);

  /**
   * Where the API serves objects of one type.
   *
   * @param group the start of its paths, up to the namespace
   * @param noun for messages
   */
  record Kind<T extends Resource>(
      String group, String plural, String noun, Function<Map<?, ?>, T> wrap) {}

  Kind<?> kind();

  Map<?, ?> json();

  /** For a snapshot, and for a sandbox of Berm 0.1.0, whose pod has no label with its id. */
  static String nameFor(String id) {
    return "berm-" + id;
  }

  static String selector(String label, String value) {
    return SELECTOR + "," + label + "=" + value;
  }

  /** A patch's metadata that keeps an unfinished object from being abandoned. */
  static Map<String, Object> touched() {
    return Json.object("annotations", Map.of(TOUCHED, Instant.now().toString()));
  }

  default String name() {
    return Pod.text(json(), "metadata", "name").orElseThrow();
  }

  /** A name can be used again, and this cannot. */
  default String uid() {
    return Pod.text(json(), "metadata", "uid").orElseThrow();
  }

  default boolean isSame(Resource other) {
    return uid().equals(other.uid());
  }

  default String resourceVersion() {
    return Pod.text(json(), "metadata", "resourceVersion").orElseThrow();
  }

  default Instant created() {
    return Instant.parse(Pod.text(json(), "metadata", "creationTimestamp").orElseThrow());
  }

  default boolean isOlderThan(Duration age) {
    return Instant.now().isAfter(created().plus(age));
  }

  /** For an unfinished object: whether the server that worked on it has died. */
  default boolean isAbandoned() {
    Instant touched = annotation(TOUCHED).map(Instant::parse).orElseGet(this::created);
    return Instant.now().isAfter(touched.plus(ABANDONED));
  }

  default boolean isBeingDeleted() {
    return Pod.text(json(), "metadata", "deletionTimestamp").isPresent();
  }

  default Optional<String> label(String name) {
    return Pod.text(json(), "metadata", "labels", name);
  }

  default Optional<String> annotation(String name) {
    return Pod.text(json(), "metadata", "annotations", name);
  }

  default boolean belongsTo(String owner) {
    return label(OWNER).equals(Optional.of(owner));
  }
}
