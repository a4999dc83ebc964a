package dev.berm.session.detach;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import dev.berm.core.os.ScmRights;
import dev.berm.core.os.Sockets;
import dev.berm.os.Diagnostics;
import dev.berm.os.Signal;
import dev.berm.os.Tty;
import dev.berm.session.control.ControlConnection;
import dev.berm.session.control.ForegroundClient;
import dev.berm.session.control.RunControl;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Joins the user's terminal to a detached run. The launcher relays as for any run, with a socket in
 * place of the sandbox's terminal, so the clipboard's filter sees all output. The modes and the
 * keys for detaching are followed here, so that they work even if the run is suspended or killed.
 */
public final class Attachment {
  /** What {@link DetachKeys} finds, as the user is told. */
  public static final String DETACH_KEYS = "Ctrl-\\ and then d";

  /** Leaving before the run's end: the exit status, and what to tell the user. */
  private record Departure(int status, String reason) {}

  private final HostEnvironment host;
  private final DetachedRun run;
  private final Diagnostics diagnostics;
  private final TerminalModes modes = new TerminalModes();
  private final EscapeParser parser = new EscapeParser(modes);

  /** Completed by whatever ends the relay first. Empty if that is the command's end. */
  private final CompletableFuture<Optional<Departure>> departure = new CompletableFuture<>();

  private final Tty user = new Tty(Fd.standard(1));
  private boolean atLineStart = true;

  public Attachment(HostEnvironment host, DetachedRun run, Diagnostics diagnostics) {
    this.host = host;
    this.run = run;
    this.diagnostics = diagnostics;
  }

  /** Shows the command's output until it ends. If the user leaves first, returns an exit status. */
  public Optional<Integer> run() {
    String id = run.log().id();
    boolean interactive = Tty.isTerminal(Fd.standard(0)) && Tty.isTerminal(Fd.standard(1));
    if (interactive && !user.isForeground() && run.log().isRunning()) {
      Signal.TTOU.raiseDefault(true); // as any full-screen program, it waits for "fg"
    }
    try (ControlConnection live = connect().orElse(null);
        Fd.Pair ends = ScmRights.socketPair();
        ForegroundClient client =
            new ForegroundClient(host, () -> Sockets.endOutput(ends.second()), diagnostics)) {
      boolean clipboard = live != null && isClipboardAllowed(live);

      // The launcher writes to the first terminal among the streams, or else to the input, and it
      // leaves the keys to the shell unless the input is a terminal.
      Fd output = Fd.standard(1);
      Fd input =
          interactive && live != null
              ? Fd.standard(0)
              : Tty.isTerminal(output) ? ends.second() : output;
      client.attach(
          new Fd.Pair(ends.first(), ends.second().duplicate()),
          List.of(input, output, output),
          clipboard);
      client.listen(this::takeSignal);
      show(ends.second(), live);
    } catch (IOException e) {
      throw new BermException("attach to run " + id, e, "try again");
    }
    Optional<Departure> left = departure.join();
    left.ifPresent(
        how -> diagnostics.report("%s; to return: berm attach %s".formatted(how.reason(), id)));
    return left.map(Departure::status);
  }

  private void leave(int status, String reason) {
    departure.complete(Optional.of(new Departure(status, reason)));
  }

  /** Empty if the command has ended. */
  private Optional<ControlConnection> connect() throws IOException {
    try {
      return hasEnded() ? Optional.empty() : Optional.of(new RunControl(run.log()).attach());
    } catch (BermException e) {
      if (hasEnded()) {
        return Optional.empty();
      }
      throw e;
    }
  }

  private boolean hasEnded() throws IOException {
    return !run.log().isRunning() || run.savedOutput().isPresent();
  }

  private static boolean isClipboardAllowed(ControlConnection live) throws IOException {
    List<String> words = live.receiveWords(Poll.FOREVER);
    if (!words.getFirst().equals("attached")) {
      live.receiveReply(Poll.FOREVER, _ -> {}); // throws the run's refusal
    }
    return ControlConnection.number(words, 1) != 0;
  }

  /** Every key goes to the command, so a signal is meant for this process. */
  private void takeSignal(List<String> words) throws IOException {
    int number = ControlConnection.number(words, 1);
    if (words.getFirst().equals("signal")
        && List.of(Signal.HUP.number(), Signal.INT.number(), Signal.TERM.number())
            .contains(number)) {
      leave(128 + number, "detached");
    }
  }

  private void show(Fd screen, @Nullable ControlConnection live) throws IOException {
    try {
      if (live == null) {
        write(screen, run.savedOutput().orElse(""));
      } else {
        relay(screen, live);
      }
      departure.complete(Optional.empty());
      if (Tty.isTerminal(Fd.standard(1))) {
        restoreTerminal(screen);
      }
    } catch (Errno gone) {
      if (gone.number() != Errno.EPIPE) {
        throw gone;
      }
      leave(128 + Signal.HUP.number(), "detached");
    }
  }

  private void relay(Fd screen, ControlConnection live) throws Errno {
    // The command may draw anywhere, so what the shell has on the screen moves to the scrollback.
    write(
        screen, user.size().map(size -> "\n".repeat(size.rows() - 1) + "\033[H\033[J").orElse(""));
    Signal.WINCH.handle(() -> sendSize(live, "size"));
    sendSize(live, "redraw");
    var _ = departure.thenRun(() -> Sockets.end(live.socket()));
    Thread.ofPlatform().daemon().name("keys").start(() -> passKeys(screen, live));
    Optional<List<String>> message = next(live);
    for (; message.isPresent() && message.get().getFirst().equals("output"); message = next(live)) {
      write(screen, AttachProtocol.decode(message.get().getLast()));
    }
    switch (message.map(List::getLast).orElse(AttachProtocol.ENDED)) {
      case AttachProtocol.REPLACED ->
          leave(BermException.REFUSED, "another berm attach has taken over");
      case AttachProtocol.STALLED ->
          leave(BermException.REFUSED, "detached, since the output was not being read");
      default -> {}
    }
  }

  /** Empty once the user has left, or the supervisor has died. */
  private static Optional<List<String>> next(ControlConnection live) {
    try {
      return Optional.of(live.receiveWords(Poll.FOREVER));
    } catch (IOException _) {
      return Optional.empty();
    }
  }

  private void sendSize(ControlConnection live, String request) {
    user.size().ifPresent(size -> live.send(request, size.rows(), size.columns()));
  }

  private void passKeys(Fd screen, ControlConnection live) {
    DetachKeys keys = new DetachKeys();
    byte[] bytes = new byte[AttachProtocol.CHUNK];
    try {
      for (int count; !keys.found() && (count = screen.read(bytes, 0, bytes.length)) > 0; ) {
        live.send(
            "keys", AttachProtocol.encode(keys.pass(new String(bytes, 0, count, ISO_8859_1))));
      }
    } catch (Errno _) {
      // ECONNRESET: the launcher has closed its end, since the terminal has hung up.
    }
    leave(keys.found() ? 0 : 128 + Signal.HUP.number(), "detached");
  }

  private void write(Fd screen, String output) throws Errno {
    parser.feed(output);
    atLineStart =
        output.isEmpty() ? atLineStart : output.endsWith("\n") || output.endsWith("\033[J");
    screen.write(output.getBytes(ISO_8859_1));
  }

  /** Ends any sequence, resets the modes and the attributes, and moves to a line of its own. */
  private void restoreTerminal(Fd screen) throws Errno {
    String cancel = parser.unfinished().isEmpty() ? "" : String.valueOf(EscapeParser.CAN);
    String newLine = atLineStart || modes.isAlternate() ? "" : "\r\n";
    write(screen, cancel + modes.reset() + "\033[m" + newLine + "\033[J");
  }
}
