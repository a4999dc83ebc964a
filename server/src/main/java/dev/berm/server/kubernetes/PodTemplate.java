package dev.berm.server.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.config.LimitSettings;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.DataFile;
import dev.berm.core.rules.Limit;
import dev.berm.os.Tokens;
import dev.berm.server.JsonBody;
import dev.berm.server.Quota;
import dev.berm.server.SandboxInfo;
import dev.berm.server.SandboxPolicyInputs;
import dev.berm.server.SandboxRegistry;
import dev.berm.server.e2b.SandboxRoutes;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Fills in pod.yaml for one sandbox, and reads that back from a pod. */
final class PodTemplate {
  /** The label of every sandbox pod, with the version of the protocol and the annotation. */
  static final String LABEL = "berm-sandbox";

  static final String VERSION = "1";
  static final String OWNER = "berm-owner";

  /** Set once the sandbox takes commands. */
  static final String LEASE = "berm-lease";

  static final String SECRET = "BERM_POD_SECRET";

  /** A server may be away for this long between making a pod and opening its sandbox. */
  static final Duration OPEN_TIMEOUT = Duration.ofMinutes(3);

  private static final String SANDBOX = "sandbox";
  private static final String SUPERVISOR = "supervisor";

  private PodTemplate() {}

  static String name(String id) {
    return "berm-" + id;
  }

  static Pod of(
      KubernetesSerialization yaml,
      String bermImage,
      SandboxInfo info,
      SandboxPolicyInputs inputs) {
    MergedSettings settings = inputs.settings();
    Pod pod = yaml.unmarshal(DataFile.text(PodTemplate.class, "pod.yaml").orElseThrow(), Pod.class);
    pod.getMetadata().setName(name(info.id()));
    pod.getMetadata().getLabels().putAll(Map.of(LABEL, VERSION, OWNER, info.owner()));
    PodSpec spec = pod.getSpec();
    spec.setActiveDeadlineSeconds(
        Duration.between(info.started(), info.latest()).plus(OPEN_TIMEOUT).toSeconds());
    settings
        .last(PolicyKey.RUNTIME)
        .ifPresent(runtime -> spec.setRuntimeClassName(runtime.value()));
    spec.getInitContainers().getFirst().setImage(bermImage);
    container(pod, SUPERVISOR).setImage(bermImage);
    container(pod, SUPERVISOR).getEnv().add(new EnvVar(SECRET, Tokens.make(48), null));
    Container sandbox = container(pod, SANDBOX);
    sandbox.setImage(settings.last(PolicyKey.IMAGE).map(Setting::value).orElse(bermImage));
    ResourceRequirements resources = sandbox.getResources();
    LimitSettings.find(Limit.Kind.MEMORY, settings.all())
        .ifPresent(limit -> limit(resources, "memory", Long.toString(limit.amount())));
    LimitSettings.find(Limit.Kind.CPUS, settings.all())
        .ifPresent(limit -> limit(resources, "cpu", limit.amount() + "m"));
    long disk = inputs.quota().amount(Quota.DISK);
    spec.getVolumes().stream()
        .filter(volume -> disk > 0 && volume.getName().equals("home"))
        .forEach(home -> home.getEmptyDir().setSizeLimit(new Quantity(Long.toString(disk))));
    return pod;
  }

  private static void limit(ResourceRequirements resources, String name, String amount) {
    Quantity most = new Quantity(amount);
    resources.getLimits().put(name, most);
    resources
        .getRequests()
        .merge(name, most, (usual, _) -> usual.compareTo(most) < 0 ? usual : most);
  }

  private static Container container(Pod pod, String name) {
    return pod.getSpec().getContainers().stream()
        .filter(container -> container.getName().equals(name))
        .findFirst()
        .orElseThrow();
  }

  /** An injected sidecar proxy would listen on the pod's localhost, and bypass the gateway. */
  static void requireNoSidecars(Pod wanted, Pod made) {
    if (!names(made).equals(names(wanted))) {
      throw new BermException(
          "the cluster has changed the sandbox's containers to %s; turn off the injection of sidecars in its namespace"
              .formatted(names(made)));
    }
  }

  private static List<String> names(Pod pod) {
    return Stream.concat(
            pod.getSpec().getInitContainers().stream(), pod.getSpec().getContainers().stream())
        .map(Container::getName)
        .toList();
  }

  /** Empty until it has an address. */
  static Optional<SandboxRegistry.Remote> remote(Pod pod) {
    return Optional.ofNullable(pod.getStatus())
        .map(PodStatus::getPodIP)
        .flatMap(address ->
            container(pod, SUPERVISOR).getEnv().stream()
                .filter(variable -> variable.getName().equals(SECRET))
                .findFirst()
                .map(secret ->
                    new SandboxRegistry.Remote(
                        new InetSocketAddress(InetAddress.ofLiteral(address), SandboxRoutes.PORT),
                        secret.getValue())));
  }

  static Optional<SandboxInfo> info(Pod pod) {
    return Optional.ofNullable(pod.getMetadata().getAnnotations().get(LEASE))
        .map(json -> SandboxInfo.of(JsonBody.parse(json.getBytes(UTF_8))));
  }

  static boolean hasEnded(Pod pod) {
    PodStatus status = pod.getStatus();
    return pod.getMetadata().getDeletionTimestamp() != null
        || (status != null
            && ("Failed".equals(status.getPhase())
                || status.getContainerStatuses().stream()
                    .anyMatch(container -> container.getState().getTerminated() != null)));
  }

  /** What the cluster says of a pod that has not started. */
  static String startFailure(Pod pod) {
    PodStatus status = Objects.requireNonNullElse(pod.getStatus(), new PodStatus());
    List<@Nullable String> messages = new ArrayList<>();
    messages.add(status.getMessage());
    Stream.concat(
            status.getInitContainerStatuses().stream(), status.getContainerStatuses().stream())
        .map(ContainerStatus::getState)
        .forEach(state -> {
          messages.add(state.getWaiting() == null ? null : state.getWaiting().getMessage());
          messages.add(state.getTerminated() == null ? null : state.getTerminated().getMessage());
        });
    status.getConditions().forEach(condition -> messages.add(condition.getMessage()));
    return messages.stream()
        .filter(Objects::nonNull)
        .findFirst()
        .orElse("the cluster gives no reason");
  }
}
