package dev.berm.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.PrintWriter;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs tests inside a {@link TestMachine}, which has no Maven. */
public final class JUnitMain implements TestExecutionListener {
  private final PrintWriter out = new PrintWriter(System.out, true, UTF_8);
  private final long start = System.nanoTime();

  private JUnitMain() {}

  /** Takes the tests as {@link TestMachine#runTests} does. */
  public static void main(String[] args) {
    LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request();
    for (String test : args) {
      String name = "dev.berm." + test;
      request.selectors(
          test.contains("#")
              ? DiscoverySelectors.selectMethod(name)
              : DiscoverySelectors.selectClass(name));
    }
    JUnitMain progress = new JUnitMain();
    SummaryGeneratingListener listener = new SummaryGeneratingListener();
    LauncherFactory.create().execute(request.build(), listener, progress);
    TestExecutionSummary summary = listener.getSummary();
    summary.printFailuresTo(progress.out, 6);
    progress.out.println(
        "passed " + summary.getTestsSucceededCount() + " of " + summary.getTestsFoundCount());
    System.exit(summary.getTotalFailureCount() == 0 ? 0 : 1);
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    if (test.isTest() || result.getThrowable().isPresent()) {
      long seconds = (System.nanoTime() - start) / 1_000_000_000;
      out.println(seconds + " s: " + test.getDisplayName() + " " + result.getStatus());
      result.getThrowable().ifPresent(out::println);
    }
  }
}
