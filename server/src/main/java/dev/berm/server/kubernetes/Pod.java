package dev.berm.server.kubernetes;

import dev.berm.state.Json;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A pod as JSON, in Kubernetes' core/v1 schema. */
record Pod(Map<?, ?> json) implements Resource {
  static final Kind<Pod> KIND = new Kind<>("api/v1", "pods", "pod", Pod::new);

  @Override
  public Kind<Pod> kind() {
    return KIND;
  }

  boolean isWarm() {
    return label(OWNER).isEmpty();
  }

  boolean hasVolume() {
    return objects(json, "spec", "volumes")
        .anyMatch(volume -> volume.containsKey("persistentVolumeClaim"));
  }

  boolean isReady() {
    return !hasEnded()
        && objects(json, "status", "conditions")
            .anyMatch(
                each -> "Ready".equals(each.get("type")) && "True".equals(each.get("status")));
  }

  boolean lacksSecret() {
    return objects(json, "status", "containerStatuses")
        .flatMap(status -> text(status, "state", "waiting", "reason").stream())
        .anyMatch("CreateContainerConfigError"::equals);
  }

  Optional<String> address() {
    return text(json, "status", "podIP");
  }

  List<String> containerNames() {
    return Stream.concat(
            objects(json, "spec", "initContainers"), objects(json, "spec", "containers"))
        .map(container -> text(container, "name").orElseThrow())
        .toList();
  }

  Optional<String> variable(String container, String name) {
    return variableSource(container, name).flatMap(variable -> text(variable, "value"));
  }

  /** The entry in the container's "env". */
  Optional<Map<?, ?>> variableSource(String container, String name) {
    return objects(json, "spec", "containers")
        .filter(each -> container.equals(each.get("name")))
        .flatMap(each -> objects(each, "env"))
        .filter(variable -> name.equals(variable.get("name")))
        .findFirst();
  }

  boolean hasEnded() {
    return isBeingDeleted()
        || text(json, "status", "phase").equals(Optional.of("Failed"))
        || objects(json, "status", "containerStatuses")
            .anyMatch(status -> Json.map(status, "state").get("terminated") instanceof Map);
  }

  /** What the cluster says of a pod that has not started. */
  String startFailure() {
    Stream<Map<?, ?>> containers =
        Stream.of("initContainerStatuses", "containerStatuses")
            .flatMap(kind -> objects(json, "status", kind))
            .flatMap(status ->
                Stream.of(
                    Json.map(status, "state", "waiting"), Json.map(status, "state", "terminated")));
    return Stream.concat(
            Stream.concat(Stream.of(Json.map(json, "status")), containers),
            objects(json, "status", "conditions"))
        .flatMap(each -> text(each, "message").stream())
        .findFirst()
        .orElse("the cluster gives no reason");
  }

  static Optional<String> text(Map<?, ?> from, String... keys) {
    return value(from, keys).filter(String.class::isInstance).map(Object::toString);
  }

  static Stream<Map<?, ?>> objects(Map<?, ?> from, String... keys) {
    return value(from, keys).orElse(List.of()) instanceof List<?> items
        ? items.stream().map(item -> item instanceof Map<?, ?> object ? object : Map.of())
        : Stream.empty();
  }

  private static Optional<Object> value(Map<?, ?> from, String... keys) {
    Object found = from;
    for (String key : keys) {
      found = found instanceof Map<?, ?> object ? object.get(key) : null;
    }
    return Optional.ofNullable(found);
  }
}
