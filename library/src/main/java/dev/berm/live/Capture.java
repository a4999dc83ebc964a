package dev.berm.live;

import dev.berm.BermException;
import dev.berm.sys.Errno;
import dev.berm.sys.Fd;
import dev.berm.sys.Poll;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Runs a command to its end on the caller's thread, and collects its output. */
public final class Capture implements AutoCloseable {
  /** Takes output as it comes. With false, the pipe is closed, as by {@code head}. */
  public interface Sink {
    boolean take(byte[] bytes, int count);
  }

  /** More than a pipe can hold. What comes later is from processes that were left running. */
  private static final int LAST_ROUNDS = 64;

  private final Call call;
  private final Pipes pipes;
  private final List<Sink> sinks;
  private final byte[] input;
  private final byte[] buffer = new byte[1 << 14];
  private int written;

  private Capture(Call call, byte[] input, List<Sink> sinks) {
    this.call = call;
    this.input = input;
    this.sinks = sinks;
    this.pipes = new Pipes(input.length > 0, sinks.size());
  }

  /**
   * With one sink, errors go there too, in order. If the thread is interrupted, the command's tree
   * is ended first.
   */
  public static Finish run(LiveSandbox sandbox, Order order, byte[] input, List<Sink> sinks)
      throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    try (Call call = sandbox.newCall();
        Capture capture = new Capture(call, input, sinks)) {
      capture.pipes.start(call, order);
      boolean interrupted = capture.pump();
      Finish finish = call.finish();
      if (interrupted) {
        throw new InterruptedException();
      }
      return finish;
    } catch (IOException e) {
      throw new BermException("read the command's output", e, "close some programs, and try again");
    }
  }

  /** Returns whether the thread was interrupted. */
  private boolean pump() throws IOException {
    List<Fd> outputs = pipes.outputs();
    List<Fd> fds = new ArrayList<>(outputs);
    fds.add(call.socket());
    pipes.input().ifPresent(fds::add);
    int[] events = new int[fds.size()];
    boolean interrupted = false;
    for (boolean going = true; going; ) {
      for (int i = 0; i < events.length; i++) {
        events[i] = !fds.get(i).isOpen() ? 0 : i > outputs.size() ? Poll.WRITE : Poll.READ;
      }
      int[] ready = Poll.many(fds, events, call.patience());
      for (int i = 0; i < ready.length; i++) {
        if (ready[i] != 0 && i < outputs.size()) {
          read(i);
        } else if (ready[i] != 0 && i > outputs.size()) {
          write(fds.get(i));
        }
      }
      if (Thread.interrupted()) {
        interrupted = true;
        call.terminate();
      }
      going = call.step(ready[outputs.size()] != 0, _ -> {});
    }
    for (int i = 0; i < outputs.size(); i++) {
      int round = 0;
      while (round < LAST_ROUNDS && read(i)) {
        round++;
      }
    }
    call.discard(outputs.stream().filter(Fd::isOpen).toList());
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
