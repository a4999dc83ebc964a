package dev.berm.session.exec;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Runs a command to its end on the caller's thread, and collects its output. */
public final class OutputCapture implements AutoCloseable {
  /** Takes output as it comes. With false, the pipe is closed, as by {@code head}. */
  public interface Sink {
    boolean take(byte[] bytes, int count);
  }

  /** Enough reads to empty a pipe. Later output is from processes that were left running. */
  private static final int LAST_ROUNDS = 64;

  private final Execution execution;
  private final Pipes pipes;
  private final List<Sink> sinks;
  private final byte[] input;
  private final byte[] buffer = new byte[1 << 14];
  private int written;

  private OutputCapture(Execution execution, byte[] input, List<Sink> sinks) {
    this.execution = execution;
    this.input = input;
    this.sinks = sinks;
    this.pipes = new Pipes(input.length > 0, sinks.size());
  }

  /**
   * With one sink, errors go there too, in order. If the thread is interrupted, the command's tree
   * is ended first.
   */
  public static ExecResult run(
      LiveSandbox sandbox, ExecRequest request, byte[] input, List<Sink> sinks)
      throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    try (Execution execution = sandbox.newExecution();
        OutputCapture capture = new OutputCapture(execution, input, sinks)) {
      capture.pipes.start(execution, request);
      boolean interrupted = capture.pump();
      ExecResult result = execution.finish();
      if (interrupted) {
        throw new InterruptedException();
      }
      return result;
    } catch (IOException e) {
      throw new BermException("read the command's output", e, "close some programs, and try again");
    }
  }

  /** Returns whether the thread was interrupted. */
  private boolean pump() throws IOException {
    List<Fd> outputs = pipes.outputs();
    List<Fd> fds = new ArrayList<>(outputs);
    fds.add(execution.socket());
    pipes.input().ifPresent(fds::add);
    int[] events = new int[fds.size()];
    boolean interrupted = false;
    for (boolean going = true; going; ) {
      for (int i = 0; i < events.length; i++) {
        events[i] = !fds.get(i).isOpen() ? 0 : i > outputs.size() ? Poll.WRITE : Poll.READ;
      }
      int[] ready = Poll.many(fds, events, execution.pollTimeout());
      for (int i = 0; i < ready.length; i++) {
        if (ready[i] != 0 && i < outputs.size()) {
          read(i);
        } else if (ready[i] != 0 && i > outputs.size()) {
          write(fds.get(i));
        }
      }
      if (Thread.interrupted()) {
        interrupted = true;
        execution.terminate();
      }
      going = execution.step(ready[outputs.size()] != 0, _ -> {});
    }
    for (int i = 0; i < outputs.size(); i++) {
      int round = 0;
      while (round < LAST_ROUNDS && read(i)) {
        round++;
      }
    }
    execution.discard(outputs.stream().filter(Fd::isOpen).toList());
    return interrupted;
  }

  /** Returns whether there may be more at once. */
  private boolean read(int index) throws IOException {
    Fd pipe = pipes.outputs().get(index);
    int count = pipe.isOpen() ? pipe.readNow(buffer, 0, buffer.length) : -1;
    if (count == 0 || (count > 0 && !sinks.get(index).take(buffer, count))) {
      pipe.close();
    }
    return count > 0;
  }

  private void write(Fd pipe) {
    try {
      written +=
          Math.max(0, pipe.writeNow(input, written, Math.min(input.length - written, 1 << 16)));
    } catch (Errno unwanted) {
      written = input.length;
    }
    if (written == input.length) {
      pipe.close();
    }
  }

  @Override
  public void close() {
    pipes.close();
  }
}
