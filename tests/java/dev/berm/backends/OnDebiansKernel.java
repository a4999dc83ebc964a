package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

/** The default backend's suite, as it runs inside a machine, on either of its kernels. */
public class OnDebiansKernel extends BubblewrapConformanceTest {
  @Test
  void landlockIsTheKernelsAndEveryLimitIsACgroupOfTheSecondVersion() throws Exception {
    write("limits.toml", "[limits]\nmemory = \"1G\"\ncpus = 1\nio = \"1M\"\n");
    int abi = System.getProperty("os.version").startsWith("6.12.") ? 6 : 2;
    String plan = berm("plan", "--policy", "limits.toml").ok();
    assertThat(plan).contains("Landlock ABI " + abi + ",");
    for (String limit : List.of("memory", "pids", "cpus", "io")) {
      assertThat(plan).containsPattern(limit + " +\\S+ +by cgroup v2");
    }
  }
}
