package dev.berm.live;

import dev.berm.BermException;
import dev.berm.backend.Frames;
import dev.berm.backend.Job;
import dev.berm.control.Caller;
import dev.berm.settings.Key;
import dev.berm.settings.Setting;
import dev.berm.sys.Errno;
import dev.berm.sys.Fd;
import dev.berm.sys.Poll;
import dev.berm.text.FilePath;
import dev.berm.text.Printable;
import dev.berm.text.Quantity;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One conversation at a {@link Door}. exec.c is the other end. */
final class Visit {
  private static final int REQUEST_MILLIS = 60_000;

  /** After this, the sandbox discards what is written to the terminal, read by then or not. */
  private static final int FAREWELL_MILLIS = 1000;

  private final LiveSandbox sandbox;
  private final Frames client;
  private final Supplier<List<String>> down;
  private @Nullable Fd terminal;

  Visit(LiveSandbox sandbox, Frames client, Supplier<List<String>> down) {
    this.sandbox = sandbox;
    this.client = client;
    this.down = down;
  }

  void serve() {
    try {
      Caller.requireOwner(client.socket());
      Frames.Frame request = request();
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

  private Frames.Frame request() throws IOException {
    if (!Poll.one(client.socket(), Poll.READ, REQUEST_MILLIS)) {
      throw new Errno(Errno.ETIMEDOUT);
    }
    return client.receive(2 * Order.MAX_SIZE).orElseThrow(() -> new Errno(Errno.EPIPE));
  }

  private void execute(Frames.Frame first) throws IOException {
    Frames.Frame start = first;
    try (Call call = sandbox.newCall()) {
      if (first.words().getFirst().equals("terminal")) {
        Fd.Pair ends = call.job().terminal();
        terminal = ends.first();
        try (Fd inner = ends.second()) {
          boolean clipboard =
              sandbox.site().setup().policy().layers().switchedOn(Key.CLIPBOARD).isPresent();
          client.send(List.of(ends.first(), inner), "terminal", clipboard ? 1 : 0);
        }
        start = request();
      }
      call.start(order(start), start.fds(), start.words().get(2).equals("1"));
      start.fds().forEach(Fd::close);
      relay(call);
      tell("ended");
      Finish finish = call.finish();
      finish.warnings().forEach(line -> say(line, true));
      finish.refusals().forEach(line -> say(line, false));
      tell("exit", finish.status(), finish.signal());
      if (terminal != null) {
        Poll.one(client.socket(), Poll.READ, FAREWELL_MILLIS);
        call.discard(List.of(terminal));
      }
    } finally {
      start.fds().forEach(Fd::close);
      if (terminal != null) {
        terminal.close();
      }
    }
  }

  /** start FOLDER FOREGROUND TIMEOUT NAME=VALUE... "" ARGUMENT... */
  private Order order(Frames.Frame start) throws IOException {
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
    return new Order(
        words.subList(5 + gap, words.size()),
        sandbox.site().plan().startFor(FilePath.of(words.get(1))).toString(),
        variables,
        timeout.isEmpty() ? 0 : Setting.flag(Key.TIMEOUT, timeout).as(Quantity::millis));
  }

  /** Passes signals in and stops out. A client that has gone takes its command's tree along. */
  private void relay(Call call) throws IOException {
    List<Fd> fds = List.of(call.socket(), client.socket());
    int[] events = {Poll.READ, Poll.READ};
    for (boolean going = true; going; ) {
      int[] ready = Poll.many(fds, events, call.patience());
      if (ready[1] != 0 && !obey(call.job())) {
        events[1] = 0;
        call.terminate();
      }
      going = call.step(ready[0] != 0, this::stopped);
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
  private boolean obey(Job job) {
    try {
      Optional<Frames.Frame> frame = client.receive(256);
      frame.ifPresent(present -> present.fds().forEach(Fd::close));
      List<String> words = frame.map(Frames.Frame::words).orElse(List.of());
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
    tell("say", urgent ? 1 : 0, Printable.escape(line));
  }

  private void tell(Object... words) {
    try {
      client.send(List.of(), words);
    } catch (Errno gone) {
      client.hangUp();
    }
  }
}
