package dev.berm.session.control;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.backend.SandboxJob;
import dev.berm.core.linux.MessageFraming;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Poll;
import dev.berm.core.os.TerminalEscaper;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * One connection between a run and a client, in messages of words and descriptors.
 *
 * <p>On the control socket, the run sends {@code hello VERSION} and takes one request. It replies
 * with any number of {@code row} and {@code say} messages, and then {@code exit STATUS SIGNAL}.
 * While a command runs for the client, the messages of client/job.h pass both ways.
 */
public final class ControlConnection implements AutoCloseable {
  /** The most bytes in a message, which may hold a whole command line. */
  private static final int MAX_MESSAGE = 8 << 20;

  static final String VERSION = "2";

  private final MessageFraming frames;

  public ControlConnection(Fd socket) {
    this.frames = new MessageFraming(socket);
  }

  static FilePath socketOf(RunLog run) {
    return run.file().parent().child("control");
  }

  /** For polling. */
  public Fd socket() {
    return frames.socket();
  }

  /** A peer that has gone is noticed by the next {@link #receive}. */
  public void send(List<Fd> fds, Object... words) {
    try {
      frames.send(fds, words);
    } catch (Errno gone) {
      frames.hangUp();
    }
  }

  public void send(Object... words) {
    send(List.of(), words);
  }

  /** Fails with ETIMEDOUT, or with EPIPE once the peer has gone. */
  public MessageFraming.Frame receive(int millis) throws IOException {
    if (!Poll.one(socket(), Poll.READ, millis)) {
      throw new Errno(Errno.ETIMEDOUT);
    }
    return frames.receive(MAX_MESSAGE).orElseThrow(() -> new Errno(Errno.EPIPE));
  }

  /** For a message that should carry no descriptors. */
  public List<String> receiveWords(int millis) throws IOException {
    MessageFraming.Frame frame = receive(millis);
    frame.fds().forEach(Fd::close);
    return frame.words();
  }

  /** A line for the user. Under --quiet, only an urgent one is shown. */
  public void say(String line, boolean urgent) {
    send("say", urgent ? 1 : 0, TerminalEscaper.escape(line));
  }

  void refuse(BermException failure) {
    send("ended"); // so that the client restores its terminal before it prints
    say(failure.getMessage(), true);
    send("exit", failure.status(), 0);
  }

  /** Returns the rows of a reply, each with "row" as its first word. A refusal is thrown. */
  public List<List<String>> receiveReply(int millis, Consumer<String> say) throws IOException {
    List<List<String>> rows = new ArrayList<>();
    List<String> lines = new ArrayList<>();
    List<String> words = receiveWords(millis);
    for (; !words.getFirst().equals("exit"); words = receiveWords(millis)) {
      if (words.getFirst().equals("row")) {
        rows.add(words);
      } else if (words.getFirst().equals("say")) {
        lines.add(words.getLast());
      }
    }
    if (number(words, 1) != 0) {
      throw new BermException(String.join("; ", lines));
    }
    lines.forEach(say);
    return rows;
  }

  /** Never blocks: a command can stop without limit, and a suspended client reads nothing. */
  public void reportStop(int signal) {
    if (awaitRoom(0)) {
      send("stopped", signal);
    }
  }

  /** Whether a short message can now be sent without blocking. */
  public boolean awaitRoom(int millis) {
    try {
      return Poll.one(socket(), Poll.WRITE, millis);
    } catch (Errno gone) {
      hangUp();
      return false;
    }
  }

  /**
   * Ends both directions, which wakes a thread that receives. The peer still gets what was sent.
   */
  public void hangUp() {
    frames.hangUp();
  }

  /** Passes a client's "signal" or "resume" on to its command. */
  public static void forward(List<String> words, SandboxJob job) throws IOException {
    switch (words.getFirst()) {
      case "signal" -> job.signal(number(words, 1), words.getLast().equals("group"));
      case "resume" -> job.resume(number(words, 1) != 0);
      default -> throw new IOException("the message is unknown");
    }
  }

  public static int number(List<String> words, int index) throws IOException {
    try {
      return Integer.parseInt(index < words.size() ? words.get(index) : "");
    } catch (NumberFormatException e) {
      throw new IOException("the message lacks a number", e);
    }
  }

  @Override
  public void close() {
    frames.close();
  }
}
