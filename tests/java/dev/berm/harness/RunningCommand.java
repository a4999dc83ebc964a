package dev.berm.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.OsText;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/** A process that a test started. Closing it kills it. */
public final class RunningCommand implements AutoCloseable {
  /** Only to end a test that hangs. No test asserts on speed. */
  public static final long PATIENCE_SECONDS =
      Long.parseLong(System.getenv().getOrDefault("BERM_TEST_PATIENCE", "180"));

  private final Process process;
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final ByteArrayOutputStream err = new ByteArrayOutputStream();
  private final List<Thread> readers;

  public RunningCommand(Process process) {
    this.process = process;
    this.readers =
        List.of(collect(process.getInputStream(), out), collect(process.getErrorStream(), err));
  }

  private static Thread collect(InputStream from, OutputStream to) {
    return Thread.ofPlatform()
        .daemon()
        .start(() -> {
          try {
            from.transferTo(to);
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });
  }

  /** Waits until a condition holds. */
  public static void until(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS);
    while (!condition.call()) {
      assertThat(System.nanoTime() < deadline).as("waiting until " + what).isTrue();
      Thread.sleep(10);
    }
  }

  public ProcessHandle handle() {
    return process.toHandle();
  }

  /** The JVM of a "berm run" that has started. The launcher is its parent. */
  public ProcessHandle supervisor() {
    return process.children().findFirst().orElseThrow();
  }

  public RunningCommand awaitOutput(String text) throws Exception {
    until(
        "the output has " + text,
        () -> out.toString(UTF_8).contains(text) || !readers.getFirst().isAlive());
    assertThat(out.toString(UTF_8)).as("the output, with errors: %s", err).contains(text);
    return this;
  }

  public String output() {
    return out.toString(UTF_8);
  }

  public RunningCommand type(String text) throws IOException {
    process.getOutputStream().write(text.getBytes(UTF_8));
    process.getOutputStream().flush();
    return this;
  }

  /** Ends the input, and waits for the process and all of its output. */
  public CommandResult finish() throws Exception {
    process.getOutputStream().close();
    assertThat(process.waitFor(PATIENCE_SECONDS, TimeUnit.SECONDS))
        .as("ended, with output: %s %s", out, err)
        .isTrue();
    for (Thread reader : readers) {
      assertThat(reader.join(Duration.ofSeconds(PATIENCE_SECONDS)))
          .as("the output was closed")
          .isTrue();
    }
    return new CommandResult(
        process.exitValue(), OsText.decode(out.toByteArray()), OsText.decode(err.toByteArray()));
  }

  @Override
  public void close() {
    process.toHandle().destroyForcibly();
  }

  /** Returns once the kernel has let go of the thread, which is later than Java does. */
  public static <T> T onThreadThatEnds(Callable<T> work) throws Exception {
    FutureTask<Map.Entry<Path, T>> task =
        new FutureTask<>(() -> Map.entry(Path.of("/proc/thread-self").toRealPath(), work.call()));
    Thread.ofPlatform().start(task);
    until("the thread is gone", () -> !Files.exists(task.get().getKey()));
    return task.get().getValue();
  }
}
