package dev.berm.os;

import dev.berm.core.os.ChildProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Poll;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/** Runs one of the user's programs outside the sandbox, with exactly the given variables. */
public final class HostProcess {
  private static final FilePath NULL = FilePath.of("/dev/null");
  private static final int MAX_OUTPUT = 128 << 20;
  private static final int POLL_MILLIS = 100;

  private HostProcess() {}

  /** The value of PATH for some folders. */
  public static String searchPath(List<FilePath> folders) {
    return folders.stream().map(FilePath::toString).collect(Collectors.joining(":"));
  }

  /** The program keeps Berm's terminal, and starts in "/" so that it loads no project's files. */
  public static ProcessBuilder builder(List<String> command, Map<String, String> variables) {
    ProcessBuilder builder = new ProcessBuilder(command).directory(new File("/"));
    builder.environment().clear();
    builder.environment().putAll(variables);
    return builder;
  }

  /** Runs a program with no input to its end. Empty if it took too long, and has been killed. */
  public static Optional<Process> run(ProcessBuilder builder, int seconds) throws IOException {
    Process process = builder.start();
    try {
      process.getOutputStream().close();
      return process.waitFor(seconds, TimeUnit.SECONDS) ? Optional.of(process) : Optional.empty();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException("interrupted", e);
    } finally {
      if (process.isAlive()) { // destroying also closes the output, which the caller may want
        process.destroyForcibly();
      }
    }
  }

  /**
   * The standard output of a program that runs in a session of its own, and so cannot prompt on the
   * terminal. Fails with ETIMEDOUT if it takes too long, prints too much or is cancelled.
   */
  public static byte[] output(
      List<String> command,
      Map<String, String> variables,
      Duration limit,
      BooleanSupplier cancelled)
      throws IOException {

    try (Fd input = NoFollowFiles.open(NULL);
        Fd errors = NoFollowFiles.openForWriting(NULL);
        Fd.Pair pipe = Fd.pipe()) {
      ChildProcess child =
          ChildProcess.start(
              command, environment(variables), List.of(input, pipe.second(), errors));
      try {
        pipe.second().close();
        return read(pipe.first(), System.nanoTime() + limit.toNanos(), cancelled);
      } finally {
        child.kill();
      }
    }
  }

  /** As execve(2) takes them. */
  public static List<String> environment(Map<String, String> variables) {
    List<String> environment = new ArrayList<>();
    variables.forEach((name, value) -> environment.add(name + "=" + value));
    return environment;
  }

  /** The start of what a program prints on either stream. It gets no variables. */
  public static String banner(List<String> command, int limit) throws Errno {
    try (Fd.Pair pipe = Fd.pipe()) {
      Fd sink = pipe.second();
      ChildProcess child = ChildProcess.start(command, List.of(sink, sink, sink));
      sink.close();
      try {
        return OsText.decode(pipe.first().readUpTo(limit));
      } finally {
        pipe.first().close(); // or a child that prints more would block
        child.await();
      }
    }
  }

  private static byte[] read(Fd pipe, long deadline, BooleanSupplier cancelled) throws IOException {
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    byte[] part = new byte[1 << 16];
    while (!cancelled.getAsBoolean()
        && deadline - System.nanoTime() > 0
        && output.size() < MAX_OUTPUT) {
      if (Poll.one(pipe, Poll.READ, POLL_MILLIS)) {
        int count = pipe.read(part, 0, part.length);
        if (count == 0) {
          return output.toByteArray();
        }
        output.write(part, 0, count);
      }
    }
    throw new Errno(Errno.ETIMEDOUT);
  }
}
