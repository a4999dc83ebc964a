package dev.berm.server;

import dev.berm.BermException;
import dev.berm.os.Signal;
import dev.berm.session.exec.ExecRequest;
import dev.berm.session.exec.ExecResult;
import dev.berm.session.exec.LiveSandbox;
import dev.berm.session.exec.PipedProcess;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;

/** A client's command. It outlives its request, and output that has no listener is dropped. */
public final class HostedProcess {
  private static final int PIECE = 32 << 10;

  public record Size(int rows, int columns) {}

  /** The config is the client's own description of the command, which listings return. */
  public record StartRequest(
      ExecRequest command,
      boolean input,
      Optional<Size> terminal,
      Optional<String> tag,
      JsonBody config) {
    PipedProcess start(LiveSandbox live) {
      return terminal.isPresent()
          ? PipedProcess.inTerminal(live, command, terminal.get().rows, terminal.get().columns)
          : PipedProcess.onPipes(live, command, input);
    }
  }

  public sealed interface ProcessEvent {}

  /** The stream is stdout, stderr or pty. */
  public record Output(String stream, String base64) implements ProcessEvent {}

  public record End(ExecResult result) implements ProcessEvent {}

  /** A slow listener blocks the command's output, as the reader of a pipe would. */
  public final class Listener implements AutoCloseable {
    private final BlockingQueue<ProcessEvent> queue = new ArrayBlockingQueue<>(4);

    public int pid() {
      return pid;
    }

    public Optional<ProcessEvent> next(Duration timeout) throws InterruptedException {
      return Optional.ofNullable(queue.poll(timeout.toMillis(), TimeUnit.MILLISECONDS));
    }

    private void deliver(ProcessEvent event) {
      try {
        while (listeners.contains(this) && !queue.offer(event, 100, TimeUnit.MILLISECONDS)) {}
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }

    @Override
    public void close() {
      listeners.remove(this);
    }
  }

  private final int pid;
  private final StartRequest request;
  private final PipedProcess process;
  private final List<Listener> listeners = new CopyOnWriteArrayList<>();
  private Optional<End> end = Optional.empty();

  HostedProcess(int pid, StartRequest request, PipedProcess process) {
    this.pid = pid;
    this.request = request;
    this.process = process;
  }

  void begin(Runnable forget) {
    Thread.Builder threads = Thread.ofPlatform().daemon().name("berm-task").stackSize(256 << 10);
    Thread errors = threads.start(() -> forward("stderr", process.getErrorStream()));
    threads.start(() -> {
      forward(request.terminal.isPresent() ? "pty" : "stdout", process.getInputStream());
      End last = new End(process.finish());
      try {
        errors.join();
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
      forget.run();
      finish(last).forEach(listener -> listener.deliver(last));
    });
  }

  private void forward(String stream, InputStream from) {
    byte[] piece = new byte[PIECE];
    try {
      for (int count; (count = from.read(piece)) >= 0; ) {
        Output output =
            new Output(stream, Base64.getEncoder().encodeToString(Arrays.copyOf(piece, count)));
        listeners.forEach(listener -> listener.deliver(output));
      }
    } catch (IOException _) {
      // A pty's master returns EIO once its last slave has closed.
    }
  }

  private synchronized List<Listener> finish(End last) {
    end = Optional.of(last);
    return List.copyOf(listeners);
  }

  public synchronized Listener listen() {
    Listener listener = new Listener();
    listeners.add(listener);
    end.ifPresent(listener::deliver);
    return listener;
  }

  public int pid() {
    return pid;
  }

  public StartRequest request() {
    return request;
  }

  public void writeInput(byte[] bytes, boolean toTerminal) {
    if (toTerminal ? request.terminal.isEmpty() : !request.input || request.terminal.isPresent()) {
      String lack =
          toTerminal ? " has no terminal" : " has no open input; start it with stdin: true";
      throw new HttpError(400, "process " + pid + lack);
    }
    try {
      process.getOutputStream().write(bytes);
      process.getOutputStream().flush();
    } catch (IOException e) {
      throw new HttpError(400, "process " + pid + " takes no more input");
    }
  }

  public void endInput() throws IOException {
    if (request.terminal.isPresent()) {
      throw new HttpError(400, "a terminal's input cannot be closed; send Ctrl-D");
    }
    process.getOutputStream().close();
  }

  public void resize(Size size) {
    try {
      if (request.terminal.isEmpty()) {
        throw new IOException("it has none");
      }
      process.resize(size.rows, size.columns);
    } catch (IOException e) {
      throw new HttpError(
          400, "cannot resize the terminal of process " + pid + ": " + BermException.reason(e));
    }
  }

  public void terminate() {
    process.signal(Signal.TERM);
  }

  /** Kills the command and its descendants. */
  public void kill() {
    process.destroyForcibly();
  }
}
