package dev.berm.audit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.state.HostEnvironment;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AuditLogTest {
  @Test
  void aFloodIsCountedButHidesNoNewEvent(@TempDir Path home) {
    HostEnvironment host =
        HostEnvironment.of(
            Map.of("HOME", home.toString()), FilePath.of(home.toString()), List.of());
    try (AuditLog log = AuditLog.create(host, new Redactor(text -> text, Map.of()))) {
      for (int i = 0; i < 60_000; i++) {
        log.recordRepeatable("network", Map.of("host", "noise.test"));
      }
      log.recordRepeatable("network", Map.of("host", "new.test"));
      assertThat(RunLog.all(host).getFirst().isRunning()).isTrue();
      log.recordExit(Map.of("status", 0));
    }
    RunLog run = RunLog.all(host).getFirst();
    List<String> hosts = new ArrayList<>();
    List<Object> counts = new ArrayList<>();
    run.read(
        event -> {
          if (event.containsKey("repeated")) {
            counts.add(event.get("repeated"));
          } else {
            hosts.add(String.valueOf(event.get("host")));
          }
        },
        line -> counts.add("damaged line " + line),
        () -> false);
    int kept = Collections.frequency(hosts, "noise.test");
    assertThat(kept).isLessThan(60_000);
    assertThat(hosts).contains("new.test");
    assertThat(run.exit()).containsEntry("omitted", 60_000 - kept);
    assertThat(run.isRunning()).isFalse();
    assertThat(counts).containsExactly(60_000 - kept);
    assertThat(Verification.of(run).state()).isEqualTo(Verification.State.COMPLETE);
  }

  @Test
  void timesAreWrittenAsTheJdkWould() {
    Random random = new Random(9);
    for (int i = 0; i < 5000; i++) {
      long millis = i == 0 ? 0 : random.nextLong(1L << 43);
      assertThat(AuditLog.wholeSecond(millis))
          .isEqualTo(Instant.ofEpochSecond(millis / 1000).toString().replace('Z', '.'));
    }
  }

  @Test
  void aSecretThatContainsAnotherIsRedactedWhole() {
    Map<String, String> variables =
        new TreeMap<>(Map.of("A_TOKEN", "made-up-one", "B_TOKEN", "made-up-one-and-more"));
    assertThat(new Redactor(text -> text, variables).redact("path", "made-up-one-and-more"))
        .isEqualTo("[redacted]");
  }
}
