package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

/** The default backend's suite, as {@code OldKernel} runs it inside a machine. */
public class OnDebiansKernel extends BubblewrapConformanceTest {
  @Test
  void landlockIsOldAndEveryLimitIsACgroupOfTheSecondVersion() throws Exception {
    write("limits.toml", "[limits]\nmemory = \"1G\"\ncpus = 1\nio = \"1M\"\n");
    assertThat(System.getProperty("os.version")).startsWith("6.1.");
    String plan = berm("plan", "--policy", "limits.toml").ok();
    assertThat(plan).contains("Landlock ABI 2,");
    for (String limit : List.of("memory", "pids", "cpus", "io")) {
      assertThat(plan).containsPattern(limit + " +\\S+ +by cgroup v2");
    }
  }
}
