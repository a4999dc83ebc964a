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

/**
 * A client's command. It outlives the request that started it, and what nobody listens to is
 * dropped.
 */
public final class HostedProcess {
  private static final int PIECE = 32 << 10;

  public record Size(int rows, int columns) {}

  /** The config is what the client said, to be shown again in lists. */
  public record Wish(
      ExecRequest order,
      boolean input,
      Optional<Size> terminal,
      Optional<String> tag,
      JsonBody config) {
    PipedProcess start(LiveSandbox live) {
      return terminal.isPresent()
          ? PipedProcess.inTerminal(live, order, terminal.get().rows, terminal.get().columns)
          : PipedProcess.onPipes(live, order, input);
    }
  }

  public sealed interface News {}

  /** The stream is stdout, stderr or pty. */
  public record Output(String stream, String base64) implements News {}

  public record End(ExecResult finish) implements News {}

  /** A slow one holds the command up, as the reader of a pipe would. */
  public final class Listener implements AutoCloseable {
    private final BlockingQueue<News> queue = new ArrayBlockingQueue<>(4);

    public int pid() {
      return pid;
    }

    public Optional<News> next(Duration patience) throws InterruptedException {
      return Optional.ofNullable(queue.poll(patience.toMillis(), TimeUnit.MILLISECONDS));
    }

    private void tell(News news) {
      try {
        while (listeners.contains(this) && !queue.offer(news, 100, TimeUnit.MILLISECONDS)) {}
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
  private final Wish wish;
  private final PipedProcess process;
  private final List<Listener> listeners = new CopyOnWriteArrayList<>();
  private Optional<End> end = Optional.empty();

  HostedProcess(int pid, Wish wish, PipedProcess process) {
    this.pid = pid;
    this.wish = wish;
    this.process = process;
  }

  void begin(Runnable forget) {
    Thread.Builder threads = Thread.ofPlatform().daemon().name("berm-task").stackSize(256 << 10);
    Thread errors = threads.start(() -> pass("stderr", process.getErrorStream()));
    threads.start(() -> {
      pass(wish.terminal.isPresent() ? "pty" : "stdout", process.getInputStream());
      End last = new End(process.finish());
      try {
        errors.join();
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
      forget.run();
      finish(last).forEach(listener -> listener.tell(last));
    });
  }

  private void pass(String stream, InputStream from) {
    byte[] piece = new byte[PIECE];
    try {
      for (int count; (count = from.read(piece)) >= 0; ) {
        Output output =
            new Output(stream, Base64.getEncoder().encodeToString(Arrays.copyOf(piece, count)));
        listeners.forEach(listener -> listener.tell(output));
      }
    } catch (IOException _) {
      // That is how a terminal ends.
    }
  }

  private synchronized List<Listener> finish(End last) {
    end = Optional.of(last);
    return List.copyOf(listeners);
  }

  public synchronized Listener listen() {
    Listener listener = new Listener();
    listeners.add(listener);
    end.ifPresent(listener::tell);
    return listener;
  }

  public int pid() {
    return pid;
  }

  public Wish wish() {
    return wish;
  }

  public void type(byte[] bytes, boolean toTerminal) {
    if (toTerminal ? wish.terminal.isEmpty() : !wish.input || wish.terminal.isPresent()) {
      throw new HttpError(
          400,
          "process "
              + pid
              + (toTerminal
                  ? " has no terminal"
                  : " has no open input; start it with stdin: true"));
    }
    try {
      process.getOutputStream().write(bytes);
      process.getOutputStream().flush();
    } catch (IOException e) {
      throw new HttpError(400, "process " + pid + " takes no more input");
    }
  }

  public void endInput() throws IOException {
    if (wish.terminal.isPresent()) {
      throw new HttpError(400, "a terminal's input cannot be closed; send Ctrl-D");
    }
    process.getOutputStream().close();
  }

  public void resize(Size size) {
    try {
      if (wish.terminal.isEmpty()) {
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

  /** With all that it has started. */
  public void kill() {
    process.destroyForcibly();
  }
}
