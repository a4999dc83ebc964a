package dev.berm.server.kubernetes;

import static dev.berm.server.kubernetes.ClusterSweep.Step.DELETE_CLAIM;
import static dev.berm.server.kubernetes.ClusterSweep.Step.DELETE_POD;
import static dev.berm.server.kubernetes.ClusterSweep.Step.TELL_SUPERVISOR;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.server.PausedSandbox;
import dev.berm.state.Json;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** The states in which a killed server, an eviction or another version can leave a sandbox. */
class ClusterSweepTest {
  private static final Instant PAST = Instant.EPOCH;
  private static final Instant FUTURE = Instant.parse("2999-01-01T00:00:00Z");

  /** With no more members, it is what Berm 0.1.0 wrote. */
  private static String lease(Instant end, Object... more) {
    Map<String, Object> json = Json.object("started", PAST, "end", end, "latest", FUTURE);
    List.of("id", "owner", "template", "token", "traffic_token", "domain")
        .forEach(name -> json.put(name, name));
    json.putAll(Json.object(more));
    return Json.write(json);
  }

  private static Map<String, Object> metadata(Instant created, @Nullable String lease) {
    return Json.object(
        "name", "name",
        "uid", "first",
        "creationTimestamp", created.toString(),
        "labels", Json.object(Resource.OWNER, "owner"),
        "annotations", Json.object(Lease.ANNOTATION, lease));
  }

  private static Pod pod(Instant created, @Nullable String lease) {
    Map<?, ?> spec = Map.of("volumes", List.of(Map.of("persistentVolumeClaim", Map.of())));
    return new Pod(Map.of("metadata", metadata(created, lease), "spec", spec));
  }

  private static VolumeClaim claim(Instant created, @Nullable String lease) {
    return new VolumeClaim(Map.of("metadata", metadata(created, lease)));
  }

  private static SandboxResources both(@Nullable Pod pod, @Nullable VolumeClaim claim) {
    return new SandboxResources("name", Optional.ofNullable(pod), Optional.ofNullable(claim));
  }

  private static Optional<ClusterSweep.Step> step(@Nullable Pod pod, @Nullable VolumeClaim claim) {
    return ClusterSweep.nextStep(both(pod, claim), _ -> false);
  }

  @Test
  void pausedFilesStayUntilTheirKeyIsRevoked() {
    for (String paused :
        List.of(
            lease(PAST, "pause", "FILES"), lease(PAST, "on_timeout", Map.of("autoPause", true)))) {
      assertThat(step(null, claim(PAST, paused))).isEmpty();
      assertThat(ClusterSweep.nextStep(both(null, claim(PAST, paused)), "owner"::equals))
          .hasValue(DELETE_CLAIM);
    }
  }

  @Test
  void aSandboxThatHasLostItsPodIsPausedUntilItsTimeout() {
    SandboxResources lost = both(null, claim(PAST, lease(FUTURE, "pod", "first")));
    assertThat(lost.paused(lost.lease().orElseThrow())).hasValue(PausedSandbox.Kind.SHUTDOWN);
    assertThat(ClusterSweep.nextStep(lost, _ -> false)).isEmpty();
    assertThat(step(null, claim(PAST, lease(PAST)))).hasValue(DELETE_CLAIM);
  }

  @Test
  void whatAKilledServerHasBegunIsCompletedOrDeleted() {
    Instant now = Instant.now();
    assertThat(step(null, claim(now, null))).isEmpty();
    assertThat(step(null, claim(PAST, null))).hasValue(DELETE_CLAIM);
    assertThat(step(pod(now, null), claim(PAST, null))).isEmpty();
    assertThat(step(pod(PAST, null), claim(PAST, null))).hasValue(DELETE_POD);

    String running = lease(FUTURE, "pod", "first");
    String paused = lease(FUTURE, "pod", "first", "revision", 1, "pause", "FULL");
    assertThat(step(pod(PAST, running), claim(PAST, running))).isEmpty();
    assertThat(step(pod(PAST, running), claim(PAST, paused))).hasValue(TELL_SUPERVISOR);
    assertThat(step(pod(now, running), null)).hasValue(DELETE_POD);

    VolumeClaim resuming = claim(PAST, lease(PAST, "pod", "earlier", "pause", "FILES"));
    assertThat(step(pod(now, null), resuming)).isEmpty();
    assertThat(step(pod(PAST, null), resuming)).hasValue(DELETE_POD);
  }

  @Test
  void aPodOfTheFirstReleaseRunsUntilItsTimeout() {
    Pod released = new Pod(Map.of("metadata", metadata(PAST, lease(FUTURE))));
    SandboxResources found = both(released, null);
    assertThat(found.isRunning(found.lease().orElseThrow())).isTrue();
    assertThat(step(released, null)).isEmpty();
    assertThat(step(new Pod(Map.of("metadata", metadata(PAST, lease(PAST)))), null))
        .hasValue(DELETE_POD);
  }

  @Test
  void aNewerOrDamagedLeaseIsNamedAndLeftAlone() {
    assertThatThrownBy(() -> step(null, claim(PAST, lease(PAST, "version", 2))))
        .hasMessageContainingAll("volume claim name", "version is 2", "upgrade");
    assertThatThrownBy(() -> step(null, claim(PAST, "{"))).hasMessageContaining("damaged");
  }
}
