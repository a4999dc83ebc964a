package dev.berm.session.exec;

import dev.berm.BermException;
import dev.berm.backend.SandboxJob;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.linux.MessageFraming;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Poll;
import dev.berm.core.os.Quantity;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.session.control.PeerCheck;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One conversation at a {@link ExecServer}. exec.c is the other end. */
final class ExecConnection {
  private static final int REQUEST_MILLIS = 60_000;

  /** After this, the sandbox discards what is written to the terminal, read by then or not. */
  private static final int FAREWELL_MILLIS = 1000;

  private final LiveSandbox sandbox;
  private final MessageFraming client;
  private final Supplier<List<String>> down;
  private @Nullable Fd terminal;

  ExecConnection(LiveSandbox sandbox, MessageFraming client, Supplier<List<String>> down) {
    this.sandbox = sandbox;
    this.client = client;
    this.down = down;
  }

  void serve() {
    try {
      PeerCheck.requireOwner(client.socket());
      MessageFraming.Frame request = request();
      if (request.words().getFirst().equals("down")) {
        down.get().forEach(line -> say(line, true));
        tell("exit", 0, 0);
      } else {
        execute(request);
      }
    } catch (BermException e) {
      fail(e);
    } catch (IOException e) {
      fail(new BermException("take the command", e, "try again"));
    }
  }

  private MessageFraming.Frame request() throws IOException {
    if (!Poll.one(client.socket(), Poll.READ, REQUEST_MILLIS)) {
      throw new Errno(Errno.ETIMEDOUT);
    }
    return client.receive(2 * ExecRequest.MAX_SIZE).orElseThrow(() -> new Errno(Errno.EPIPE));
  }

  private void execute(MessageFraming.Frame first) throws IOException {
    MessageFraming.Frame start = first;
    try (Execution execution = sandbox.newCall()) {
      if (first.words().getFirst().equals("terminal")) {
        Fd.Pair ends = execution.job().terminal();
        terminal = ends.first();
        try (Fd inner = ends.second()) {
          boolean clipboard =
              sandbox.site().setup().policy().layers().switchedOn(PolicyKey.CLIPBOARD).isPresent();
          client.send(List.of(ends.first(), inner), "terminal", clipboard ? 1 : 0);
        }
        start = request();
      }
      execution.start(order(start), start.fds(), start.words().get(2).equals("1"));
      start.fds().forEach(Fd::close);
      relay(execution);
      tell("ended");
      ExecResult result = execution.finish();
      result.warnings().forEach(line -> say(line, true));
      result.refusals().forEach(line -> say(line, false));
      tell("exit", result.status(), result.signal());
      if (terminal != null) {
        Poll.one(client.socket(), Poll.READ, FAREWELL_MILLIS);
        execution.discard(List.of(terminal));
      }
    } finally {
      start.fds().forEach(Fd::close);
      if (terminal != null) {
        terminal.close();
      }
    }
  }

  /** start FOLDER FOREGROUND TIMEOUT NAME=VALUE... "" ARGUMENT... */
  private ExecRequest order(MessageFraming.Frame start) throws IOException {
    List<String> words = start.words();
    int gap = words.size() < 6 ? -1 : words.subList(4, words.size()).indexOf("");
    if (!words.getFirst().equals("start") || gap < 0 || start.fds().size() != 3) {
      throw new IOException("the request is malformed, or Berm has too many files open");
    }
    Map<String, String> variables = new HashMap<>();
    for (String word : words.subList(4, 4 + gap)) {
      int equals = Math.max(word.indexOf('='), 0);
      variables.put(word.substring(0, equals), word.substring(equals + 1));
    }
    String timeout = words.get(3);
    return new ExecRequest(
        words.subList(5 + gap, words.size()),
        sandbox.site().setup().startFolder(FilePath.of(words.get(1))).toString(),
        variables,
        timeout.isEmpty() ? 0 : Setting.flag(PolicyKey.TIMEOUT, timeout).as(Quantity::millis));
  }

  /** Passes signals in and stops out. A client that has gone takes its command's tree along. */
  private void relay(Execution execution) throws IOException {
    List<Fd> fds = List.of(execution.socket(), client.socket());
    int[] events = {Poll.READ, Poll.READ};
    for (boolean going = true; going; ) {
      int[] ready = Poll.many(fds, events, execution.patience());
      if (ready[1] != 0 && !obey(execution.job())) {
        events[1] = 0;
        execution.terminate();
      }
      going = execution.step(ready[0] != 0, this::stopped);
    }
  }

  /** A command can stop as often as it likes, and a suspended client reads nothing. */
  private void stopped(int signal) {
    try {
      if (Poll.one(client.socket(), Poll.WRITE, 0)) {
        tell("stopped", signal);
      }
    } catch (Errno gone) {
      client.hangUp();
    }
  }

  /** Returns false once the client has gone. */
  private boolean obey(SandboxJob job) {
    try {
      Optional<MessageFraming.Frame> frame = client.receive(256);
      frame.ifPresent(present -> present.fds().forEach(Fd::close));
      List<String> words = frame.map(MessageFraming.Frame::words).orElse(List.of());
      if (words.size() == 3 && words.getFirst().equals("signal")) {
        job.signal(Integer.parseInt(words.get(1)), words.get(2).equals("group"));
      } else if (words.size() == 3) {
        job.resume(words.get(1).equals("1"));
      }
      return words.size() == 3;
    } catch (IOException | NumberFormatException e) {
      return false;
    }
  }

  private void fail(BermException failure) {
    tell("ended");
    say(failure.getMessage(), true);
    tell("exit", failure.status(), 0);
  }

  /** Only what is urgent is shown under --quiet. */
  private void say(String line, boolean urgent) {
    tell("say", urgent ? 1 : 0, TerminalEscaper.escape(line));
  }

  private void tell(Object... words) {
    try {
      client.send(List.of(), words);
    } catch (Errno gone) {
      client.hangUp();
    }
  }
}
