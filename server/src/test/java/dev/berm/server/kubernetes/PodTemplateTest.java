package dev.berm.server.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.server.JsonBody;
import dev.berm.server.NetworkRestriction;
import dev.berm.server.OnTimeout;
import dev.berm.server.Quota;
import dev.berm.server.SandboxInfo;
import dev.berm.server.SandboxPolicyInputs;
import dev.berm.state.Json;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PodTemplateTest {
  private static Pod made(Map<String, String> quota, String... options) {
    Instant now = Instant.EPOCH;
    return PodTemplate.of(
        "berm:test",
        new SandboxInfo(
            "id",
            "me",
            "base",
            Map.of(),
            now,
            now,
            now.plusSeconds(20),
            "",
            "",
            "",
            List.of(),
            Map.of(),
            new NetworkRestriction(false, List.of(), List.of()),
            "",
            new OnTimeout(false, true, false)),
        new SandboxPolicyInputs(
            "base", "", List.of(options), new JsonBody(Map.of()), new Quota(quota)));
  }

  private static Pod parsed(String json) throws Exception {
    return new Pod(Json.readObject(json.getBytes(UTF_8)));
  }

  private static Map<?, ?> sandbox(Pod pod) {
    return Pod.objects(pod.json(), "spec", "containers").toList().getLast();
  }

  @Test
  void aSandboxsValuesAreAddedAndTheRestrictionsStay() {
    Pod pod =
        made(Map.of("memory", "32M", "disk", "8M"), "--cpus=0.5", "--runtime=kata", "--image=mine");
    assertThat(pod.containerNames()).containsExactly("helpers", "supervisor", "sandbox");
    assertThat(pod.variable("supervisor", "HOME")).hasValue("/state");
    assertThat(pod.variableSource("supervisor", "BERM_POD_CREDENTIALS")).isPresent();
    assertThat(pod.variableSource("sandbox", "BERM_POD_CREDENTIALS")).isEmpty();
    assertThat(Json.map(sandbox(pod), "resources"))
        .isEqualTo(
            Map.of(
                "requests", Map.of("cpu", "10m", "memory", "33554432"),
                "limits",
                    Map.of("cpu", "500m", "memory", "33554432", "ephemeral-storage", "64Mi")));
    assertThat(Json.write(sandbox(pod)))
        .contains("\"image\":\"mine\"", "\"readOnlyRootFilesystem\":true", "\"runAsUser\":1000,");
    assertThat(Json.write(pod.json()))
        .contains(
            "\"automountServiceAccountToken\":false",
            "\"sidecar.istio.io/inject\":\"false\"",
            "\"berm-owner\":\"me\"",
            "\"activeDeadlineSeconds\":200",
            "\"runtimeClassName\":\"kata\"",
            "{\"name\":\"home\",\"emptyDir\":{\"medium\":\"Memory\",\"sizeLimit\":\"8388608\"}}");
  }

  @Test
  void withoutLimitsTheFilesOwnHold() {
    Pod pod = made(Map.of("memory", "none", "disk", "none"));
    assertThat(Json.map(sandbox(pod), "resources"))
        .isEqualTo(
            Map.of(
                "requests", Map.of("cpu", "10m", "memory", "67108864"),
                "limits", Map.of("cpu", "2", "ephemeral-storage", "64Mi")));
    assertThat(Json.write(pod.json())).doesNotContain("sizeLimit", "runtimeClassName");
  }

  @Test
  void aContainerThatTheClusterAddsIsRefused() throws Exception {
    String spec =
        """
        {"spec": {"initContainers": [{"name": "helpers"}%s],
                  "containers": [{"name": "supervisor"}, {"name": "sandbox"}]}}
        """;
    Pod wanted = made(Map.of());
    PodTemplate.requireNoSidecars(wanted, parsed(spec.formatted("")));
    Pod injected = parsed(spec.formatted(", {\"name\": \"proxy\"}"));
    assertThatThrownBy(() -> PodTemplate.requireNoSidecars(wanted, injected))
        .hasMessageContaining("[helpers, proxy, supervisor, sandbox]");
  }

  @Test
  void aStatusTellsWhetherAndWhyAPodHasEnded() throws Exception {
    String status =
        "{\"status\": {\"containerStatuses\": [{\"state\": {\"%s\": {\"message\": \"why\"}}}]}}";
    assertThat(parsed(status.formatted("terminated")).hasEnded()).isTrue();
    assertThat(parsed(status.formatted("waiting")).hasEnded()).isFalse();
    assertThat(parsed(status.formatted("waiting")).startFailure()).isEqualTo("why");
    assertThat(parsed("{\"status\": {\"phase\": \"Failed\"}}").hasEnded()).isTrue();
    assertThat(parsed("{\"metadata\": {\"deletionTimestamp\": \"now\"}}").hasEnded()).isTrue();
    assertThat(parsed("{}").startFailure()).isEqualTo("the cluster gives no reason");
  }
}
