package dev.berm.backend;

import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * What a sandbox's commands use, as its init measures it. No command can trace or signal init.
 *
 * @param cpuMillis since the sandbox started
 * @param memory in bytes, with the files that are kept in memory
 * @param cache the bytes of other files that processes have mapped
 * @param diskUsed on the file system of the sandbox's folder
 */
public record ResourceUsage(
    long cpuMillis, long memory, long cache, long diskUsed, long diskTotal) {
  /** With the files of an overlay's lower layers, which statfs does not count. */
  public ResourceUsage plusOnDisk(long bytes) {
    return new ResourceUsage(cpuMillis, memory, cache, diskUsed + bytes, diskTotal + bytes);
  }

  /** See report_usage in resource_poll.h. */
  static Object[] request(Plan plan) {
    List<Object> words = new ArrayList<>(List.of("usage", plan.folder()));
    for (Mount mount : plan.mounts()) {
      if (mount.kind() == Mount.Kind.TEMPORARY) {
        words.add(mount.path());
      }
    }
    return words.toArray();
  }

  static ResourceUsage parse(String detail) throws IOException {
    if (!detail.matches("\\d{1,18}( \\d{1,18}){4}")) {
      throw new IOException("the first process has not answered");
    }
    long[] numbers = Stream.of(detail.split(" ")).mapToLong(Long::parseLong).toArray();
    return new ResourceUsage(numbers[0], numbers[1], numbers[2], numbers[3], numbers[4]);
  }
}
