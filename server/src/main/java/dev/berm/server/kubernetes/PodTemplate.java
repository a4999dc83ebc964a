package dev.berm.server.kubernetes;

import dev.berm.BermException;
import dev.berm.core.os.DataFile;
import dev.berm.server.SandboxInfo;
import dev.berm.state.Json;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;

/** Fills in pod.yaml. */
final class PodTemplate {
  /** A server may be away for this long between making a pod and opening its sandbox. */
  static final Duration OPEN_TIMEOUT = Duration.ofMinutes(3);

  /** The supervisor's variable with the seconds after which it ends, if no sandbox was opened. */
  static final String WAIT = "BERM_POD_WAIT";

  private static final String HELPERS = "helpers";
  private static final String HOME = "home";
  private static final String SANDBOX = "sandbox";
  private static final String SUPERVISOR = "supervisor";

  /** What a sandbox asks of the scheduler, unless its limit is lower: bytes, and millicores. */
  private static final long MEMORY_REQUEST = 64 << 20;

  private static final long CPU_REQUEST = 10;

  private PodTemplate() {}

  /**
   * The cluster's own limit on a pod, which can never be raised. A resume starts a new lifetime, so
   * a pod that can pause gets two, and is kept frozen only during the first.
   */
  static Duration deadline(PodShape shape, SandboxInfo info) {
    Duration life = Duration.between(info.started(), info.latest());
    return life.multipliedBy(shape.volume().isPresent() ? 2 : 1).plus(OPEN_TIMEOUT);
  }

  /** Without a sandbox, it is a warm pod. Its claim, if any, has the same name. */
  static Pod of(String name, PodShape shape, Optional<SandboxInfo> info) {
    Duration wait = info.isPresent() ? OPEN_TIMEOUT : WarmPool.MAX_AGE.plus(OPEN_TIMEOUT);
    Map<String, String> waitVariable = Map.of("name", WAIT, "value", "" + wait.toSeconds());
    Map<String, Object> supervisor =
        Json.object(
            "name", SUPERVISOR,
            "image", shape.bermImage(),
            "env", List.of(PodSecrets.variable(), waitVariable));
    Map<String, Object> sandbox =
        Json.object("name", SANDBOX, "image", shape.image(), "resources", resources(shape));
    Map<String, Object> spec =
        Json.object(
            "activeDeadlineSeconds", info.map(it -> deadline(shape, it).toSeconds()).orElse(null),
            "runtimeClassName", shape.runtime().orElse(null),
            "initContainers", List.of(Map.of("name", HELPERS, "image", shape.bermImage())),
            "containers", List.of(supervisor, sandbox),
            "volumes", List.of(home(name, shape)));
    Map<String, Object> labels =
        Json.object(
            Resource.LABEL, Resource.VERSION,
            PodShape.LABEL, shape.digest(),
            Resource.OWNER, info.map(SandboxInfo::owner).orElse(null));
    Object pod = yaml("pod.yaml");
    if (shape.volume().isPresent()) {
      pod = merge(pod, yaml("pod-volume.yaml"));
    }
    Map<String, Object> metadata = Map.of("name", name, "labels", labels);
    return new Pod((Map<?, ?>) merge(pod, Map.of("metadata", metadata, "spec", spec)));
  }

  private static Object yaml(String name) {
    return new Load(LoadSettings.builder().build())
        .loadFromString(DataFile.text(PodTemplate.class, name).orElseThrow());
  }

  /** An emptyDir's size is exact only in memory. The kubelet looks at a disk now and then. */
  private static Map<String, Object> home(String name, PodShape shape) {
    String limit = shape.disk() > 0 ? Long.toString(shape.disk()) : null;
    return shape.volume().isPresent()
        ? Json.object("name", HOME, "persistentVolumeClaim", Map.of("claimName", name))
        : Json.object(
            "name", HOME, "emptyDir", Json.object("medium", "Memory", "sizeLimit", limit));
  }

  private static Map<String, Object> resources(PodShape shape) {
    Optional<Long> memory = shape.memory();
    Optional<Long> cpu = shape.cpu();
    return Map.of(
        "requests",
        Map.of(
            "memory",
            Long.toString(Math.min(MEMORY_REQUEST, memory.orElse(MEMORY_REQUEST))),
            "cpu",
            Math.min(CPU_REQUEST, cpu.orElse(CPU_REQUEST)) + "m"),
        "limits",
        Json.object(
            "memory", memory.map(String::valueOf).orElse(null),
            "cpu", cpu.map(amount -> amount + "m").orElse(null)));
  }

  /**
   * As Kubernetes' strategic merge patch: objects merge by key, and a list's by mountPath or name.
   */
  private static Object merge(Object base, Object patch) {
    Map<Object, Object> merged = new LinkedHashMap<>();
    if (base instanceof Map<?, ?> object && patch instanceof Map<?, ?> members) {
      merged.putAll(object);
      members.forEach((key, value) -> merged.merge(key, value, PodTemplate::merge));
      return merged;
    }
    if (base instanceof List<?> list && patch instanceof List<?> items) {
      for (Object item : Stream.concat(list.stream(), items.stream()).toList()) {
        Map<?, ?> fields = (Map<?, ?>) item;
        String key = Pod.text(fields, "mountPath").or(() -> Pod.text(fields, "name")).orElseThrow();
        merged.merge(key, item, PodTemplate::merge);
      }
      return List.copyOf(merged.values());
    }
    return patch;
  }

  /** An injected sidecar proxy would listen on the pod's localhost, and bypass the gateway. */
  static void requireNoSidecars(Pod made) {
    if (!made.containerNames().equals(List.of(HELPERS, SUPERVISOR, SANDBOX))) {
      throw new BermException(
          "the cluster has changed the sandbox's containers to %s; turn off the injection of sidecars in its namespace"
              .formatted(made.containerNames()));
    }
  }
}
