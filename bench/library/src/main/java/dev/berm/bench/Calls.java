package dev.berm.bench;

import dev.berm.api.Command;
import dev.berm.api.Policy;
import dev.berm.api.Sandbox;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** One run of {@code true}, with its output read, through the library and unconfined. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.SampleTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
public class Calls {
  private final Sandbox sandbox = Sandbox.open(Policy.builder().allowHost("allowed.test").build());

  @Benchmark
  public void processBuilder() throws IOException, InterruptedException {
    finish(new ProcessBuilder("true").start());
  }

  @Benchmark
  public void start() throws IOException, InterruptedException {
    finish(sandbox.start(Command.of("true")));
  }

  @Benchmark
  public void run() throws InterruptedException {
    require(sandbox.run("true").status() == 0);
  }

  private static void finish(Process process) throws IOException, InterruptedException {
    require(process.getInputStream().read() < 0 && process.waitFor() == 0);
  }

  private static void require(boolean success) {
    if (!success) {
      throw new IllegalStateException("the command failed, which can be quick");
    }
  }

  @TearDown
  public void close() {
    sandbox.close();
  }
}
