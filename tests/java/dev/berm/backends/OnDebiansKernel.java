package dev.berm.backends;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;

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

  /** This machine has no newuidmap, and has loaded neither module. */
  @Test
  @Override
  void aContainerEngineIsOfferedOrRefused() throws Exception {
    confined("true", "--containers").isRefused("install uidmap", "modprobe fuse", "modprobe tun");
  }

  /** Runs the test class of the given name. */
  public static void main(String[] args) {
    SummaryGeneratingListener listener = new SummaryGeneratingListener();
    LauncherFactory.create()
        .execute(
            LauncherDiscoveryRequestBuilder.request()
                .selectors(DiscoverySelectors.selectClass(args[0]))
                .build(),
            listener);
    PrintWriter out = new PrintWriter(System.out, true, UTF_8);
    listener.getSummary().printFailuresTo(out, 6);
    out.println(
        "passed "
            + listener.getSummary().getTestsSucceededCount()
            + " of "
            + listener.getSummary().getTestsFoundCount());
    System.exit(listener.getSummary().getTotalFailureCount() == 0 ? 0 : 1);
  }
}
