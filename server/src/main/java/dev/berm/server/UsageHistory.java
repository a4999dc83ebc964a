package dev.berm.server;

import dev.berm.backend.ResourceUsage;
import dev.berm.state.Json;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** One sandbox's metrics over its life, in bounded memory: the older, the further apart. */
final class UsageHistory {
  static final int MAX_SAMPLES = 240;

  /** The busy CPUs are the mean since the sample before. */
  private record Sample(
      long millis, double busyCpus, long memory, long cache, long diskUsed, long diskTotal) {
    /** As at E2B, a longer interval shows its peaks. */
    Sample mergedWith(Sample later) {
      return new Sample(
          later.millis,
          Math.max(busyCpus, later.busyCpus),
          Math.max(memory, later.memory),
          Math.max(cache, later.cache),
          Math.max(diskUsed, later.diskUsed),
          later.diskTotal);
    }
  }

  private final List<Sample> samples = new ArrayList<>();
  private long lastMillis;
  private long lastCpuMillis;

  UsageHistory(Instant start) {
    this.lastMillis = start.toEpochMilli();
  }

  /** Returns whether the sandbox has used a CPU since the sample before. */
  synchronized boolean add(Instant time, ResourceUsage usage) {
    // The total falls when a process ends whose parent ignores SIGCHLD.
    long used = Math.max(usage.cpuMillis() - lastCpuMillis, 0);
    double cpus = (double) used / (double) Math.max(time.toEpochMilli() - lastMillis, 1);
    lastMillis = time.toEpochMilli();
    lastCpuMillis = usage.cpuMillis();
    if (samples.size() == MAX_SAMPLES) {
      for (int i = 0; i < MAX_SAMPLES / 4; i++) {
        samples.set(i, samples.get(i).mergedWith(samples.remove(i + 1)));
      }
    }
    samples.add(
        new Sample(
            lastMillis, cpus, usage.memory(), usage.cache(), usage.diskUsed(), usage.diskTotal()));
    return used > 0;
  }

  synchronized boolean hasSampleSince(Instant time) {
    return !samples.isEmpty() && lastMillis > time.toEpochMilli();
  }

  /**
   * In E2B's form, oldest first. Both bounds are seconds since 1970, and are included.
   *
   * @param sizes those of {@link SandboxInfo}
   */
  synchronized List<Map<String, Object>> between(long start, long end, JsonBody sizes) {
    return samples.stream()
        .filter(sample -> start <= sample.millis / 1000 && sample.millis / 1000 <= end)
        .map(sample -> describe(sample, sizes))
        .toList();
  }

  private static Map<String, Object> describe(Sample sample, JsonBody sizes) {
    long cpuCount = sizes.number("cpuCount", 1, Integer.MAX_VALUE).orElseThrow();
    return Json.object(
        "timestamp",
        Instant.ofEpochMilli(sample.millis),
        "timestampUnix",
        sample.millis / 1000,
        "cpuCount",
        cpuCount,
        "cpuUsedPct",
        Math.rint(Math.min(sample.busyCpus / (double) cpuCount, 1) * 10_000) / 100,
        "memUsed",
        sample.memory,
        "memTotal",
        sizes.number("memoryMB", 0, Integer.MAX_VALUE).orElseThrow() << 20,
        "memCache",
        sample.cache,
        "diskUsed",
        sample.diskUsed,
        "diskTotal",
        sample.diskTotal);
  }
}
