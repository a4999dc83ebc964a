package dev.berm.server.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.server.ApiKey;
import dev.berm.server.JsonBody;
import dev.berm.server.Quota;
import dev.berm.server.SandboxInfo;
import dev.berm.server.SandboxPolicyInputs;
import dev.berm.state.Json;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PodTemplateTest {
  private static Pod made(Map<String, String> quota, String... options) {
    return made(Optional.empty(), quota, options);
  }

  private static Pod made(
      Optional<VolumeClaim.Size> volume, Map<String, String> given, String... options) {
    Quota quota = new Quota(given);
    List<String> all = Stream.concat(Stream.of("--timeout=20s"), Stream.of(options)).toList();
    SandboxPolicyInputs inputs =
        new SandboxPolicyInputs("base", "", all, new JsonBody(Map.of()), quota);
    SandboxInfo info =
        SandboxInfo.of(new ApiKey("", "me".repeat(32), quota, false), inputs, token -> token, "");
    return PodTemplate.of("name", PodShape.of("berm:test", inputs, volume), Optional.of(info));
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
            "\"berm-owner\":\"meme",
            "\"activeDeadlineSeconds\":200",
            "\"runtimeClassName\":\"kata\"",
            "{\"name\":\"home\",\"emptyDir\":{\"medium\":\"Memory\",\"sizeLimit\":\"8388608\"}}");
  }

  @Test
  void theSandboxMountsOnlyAFolderOfItsVolume() {
    Pod pod = made(Optional.of(new VolumeClaim.Size("fast", 8 << 20)), Map.of("disk", "8M"));
    assertThat(Json.write(sandbox(pod)))
        .contains("{\"name\":\"home\",\"mountPath\":\"/home\",\"subPath\":\"home\"}")
        .contains("\"mountPath\":\"/.berm\"", "/etc/passwd")
        .doesNotContain("/volume");
    assertThat(Json.write(pod.json()))
        .contains(
            "{\"name\":\"home\",\"persistentVolumeClaim\":{\"claimName\":\"name\"}}",
            "\"fsGroupChangePolicy\":\"OnRootMismatch\"",
            "\"runAsNonRoot\":true",
            "\"activeDeadlineSeconds\":220");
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
    PodTemplate.requireNoSidecars(parsed(spec.formatted("")));
    Pod injected = parsed(spec.formatted(", {\"name\": \"proxy\"}"));
    assertThatThrownBy(() -> PodTemplate.requireNoSidecars(injected))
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
