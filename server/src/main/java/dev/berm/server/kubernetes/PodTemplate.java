package dev.berm.server.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.config.LimitSettings;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.DataFile;
import dev.berm.core.rules.Limit;
import dev.berm.server.JsonBody;
import dev.berm.server.Quota;
import dev.berm.server.SandboxInfo;
import dev.berm.server.SandboxPolicyInputs;
import dev.berm.state.Json;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;

/** Fills in pod.yaml for one sandbox, and reads that back from a pod. */
final class PodTemplate {
  /** The label of every sandbox pod, with the version of the protocol and the annotation. */
  static final String LABEL = "berm-sandbox";

  static final String VERSION = "1";
  static final String OWNER = "berm-owner";

  /** Set once the sandbox takes commands. */
  static final String LEASE = "berm-lease";

  /** A server may be away for this long between making a pod and opening its sandbox. */
  static final Duration OPEN_TIMEOUT = Duration.ofMinutes(3);

  private static final String SANDBOX = "sandbox";
  private static final String SUPERVISOR = "supervisor";

  /** What a sandbox asks of the scheduler, unless its limit is lower: bytes, and millicores. */
  private static final long MEMORY_REQUEST = 64 << 20;

  private static final long CPU_REQUEST = 10;

  private PodTemplate() {}

  static String name(String id) {
    return "berm-" + id;
  }

  static Pod of(String bermImage, SandboxInfo info, SandboxPolicyInputs inputs) {
    MergedSettings settings = inputs.settings();
    Map<String, Object> supervisor =
        Json.object(
            "name", SUPERVISOR,
            "image", bermImage,
            "env", List.of(PodSecrets.variable()));
    Map<String, Object> sandbox =
        Json.object(
            "name", SANDBOX,
            "image", settings.last(PolicyKey.IMAGE).map(Setting::value).orElse(bermImage),
            "resources", resources(settings));
    long disk = inputs.quota().amount(Quota.DISK);
    Map<String, Object> home = Json.object("sizeLimit", disk > 0 ? Long.toString(disk) : null);
    Duration life = Duration.between(info.started(), info.latest()).plus(OPEN_TIMEOUT);
    Map<String, Object> spec =
        Json.object(
            "activeDeadlineSeconds", life.toSeconds(),
            "runtimeClassName", settings.last(PolicyKey.RUNTIME).map(Setting::value).orElse(null),
            "initContainers", List.of(Map.of("name", "helpers", "image", bermImage)),
            "containers", List.of(supervisor, sandbox),
            "volumes", List.of(Map.of("name", "home", "emptyDir", home)));
    Map<String, Object> metadata =
        Map.of("name", name(info.id()), "labels", Map.of(LABEL, VERSION, OWNER, info.owner()));
    Object template =
        new Load(LoadSettings.builder().build())
            .loadFromString(DataFile.text(PodTemplate.class, "pod.yaml").orElseThrow());
    return new Pod((Map<?, ?>) merge(template, Map.of("metadata", metadata, "spec", spec)));
  }

  private static Map<String, Object> resources(MergedSettings settings) {
    Optional<Long> memory =
        LimitSettings.find(Limit.Kind.MEMORY, settings.all()).map(Limit::amount);
    Optional<Long> cpu = LimitSettings.find(Limit.Kind.CPUS, settings.all()).map(Limit::amount);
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

  /** As Kubernetes' strategic merge patch: objects merge by key, and a list's objects by name. */
  private static Object merge(Object base, Object patch) {
    Map<Object, Object> merged = new LinkedHashMap<>();
    if (base instanceof Map<?, ?> object && patch instanceof Map<?, ?> members) {
      merged.putAll(object);
      members.forEach((key, value) -> merged.merge(key, value, PodTemplate::merge));
      return merged;
    }
    if (base instanceof List<?> list && patch instanceof List<?> items) {
      for (Object item : Stream.concat(list.stream(), items.stream()).toList()) {
        merged.merge(Pod.text((Map<?, ?>) item, "name").orElseThrow(), item, PodTemplate::merge);
      }
      return List.copyOf(merged.values());
    }
    return patch;
  }

  /** An injected sidecar proxy would listen on the pod's localhost, and bypass the gateway. */
  static void requireNoSidecars(Pod wanted, Pod made) {
    if (!made.containerNames().equals(wanted.containerNames())) {
      throw new BermException(
          "the cluster has changed the sandbox's containers to %s; turn off the injection of sidecars in its namespace"
              .formatted(made.containerNames()));
    }
  }

  static Optional<SandboxInfo> info(Pod pod) {
    return pod.annotation(LEASE).map(json -> SandboxInfo.of(JsonBody.parse(json.getBytes(UTF_8))));
  }
}
