package dev.berm.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.backend.ResourceUsage;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class UsageHistoryTest {
  private final UsageHistory history = new UsageHistory(Instant.EPOCH);

  private boolean add(long second, long cpuMillis, long memory) {
    return history.add(
        Instant.ofEpochSecond(second), new ResourceUsage(cpuMillis, memory, 0, 0, 0));
  }

  private List<Object> column(String name, long start, long end) {
    JsonBody sizes = new JsonBody(Map.of("cpuCount", 2, "memoryMB", 1));
    return history.between(start, end, sizes).stream().map(sample -> sample.get(name)).toList();
  }

  @Test
  void theCpuShareIsOfAllCpusSinceTheSampleBefore() {
    assertThat(List.of(add(5, 5000, 1), add(10, 5000, 1), add(15, 100, 1), add(20, 1100, 1)))
        .containsExactly(true, false, false, true);

    assertThat(column("cpuUsedPct", 0, 20)).containsExactly(50.0, 0.0, 0.0, 10.0);
    assertThat(column("timestampUnix", 10, 15)).containsExactly(10L, 15L);
  }

  @Test
  void aLongLifeKeepsFewSamplesAndItsPeak() {
    for (long second = 1; second <= 100_000; second++) {
      add(second, 0, second == 7 ? 900 : 1);
    }

    assertThat(column("memUsed", 0, 100_000))
        .hasSizeLessThanOrEqualTo(UsageHistory.MAX_SAMPLES)
        .startsWith(900L, 1L);
    assertThat(column("memUsed", 99_901, 100_000)).hasSize(100);
  }
}
