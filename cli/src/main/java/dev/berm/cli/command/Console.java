package dev.berm.cli.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Berm's own output. Every line is escaped, since any part of it may come from a sandbox. */
public final class Console {
  private final Fd reports;
  private final Fd messages;
  private final StringBuilder pending = new StringBuilder();

  public Console(Fd reports, Fd messages) {
    this.reports = reports;
    this.messages = messages;
  }

  /** A line of a report, on standard output. */
  public void print(String line) {
    pending.append(TerminalEscaper.escape(line.stripTrailing())).append('\n');
    flushIfLong();
  }

  private void flushIfLong() {
    if (pending.length() > 1 << 15) {
      flush();
    }
  }

  void printJson(Object value) {
    Json.write(value, pending, this::flushIfLong);
    print("");
  }

  /** For any thread. */
  synchronized void printJsonNow(Object value) {
    printJson(value);
    flush();
  }

  /** Prints rows with their columns lined up, except where one cell is very long. */
  void printTable(String indent, List<List<String>> rows) {
    Map<Integer, Integer> widths = new HashMap<>();
    rows.forEach(row ->
        IntStream.range(0, row.size())
            .forEach(i -> widths.merge(i, Math.min(row.get(i).length(), 44), Math::max)));
    for (List<String> row : rows) {
      StringBuilder line = new StringBuilder(indent);
      for (int i = 0; i < row.size(); i++) {
        line.append(row.get(i))
            .repeat(' ', Math.max(widths.getOrDefault(i, 0) - row.get(i).length(), 0) + 2);
      }
      print(line.toString());
    }
  }

  /** A line for the user, on standard error. */
  public void say(String message) {
    sayMore("berm: " + message);
  }

  public void say(BermException failure) {
    say(failure.getMessage());
    failure.details().forEach(this::sayMore);
  }

  /** A further line of the last message. */
  public synchronized void sayMore(String line) {
    try {
      flush();
      messages.write((TerminalEscaper.escape(line) + "\n").getBytes(UTF_8));
    } catch (IOException | BermException _) {
      // There is nowhere left to complain, and the exit status must survive.
    }
  }

  /** Overwrites the terminal's last line. */
  void redraw(String line) {
    try {
      messages.write(("\r" + TerminalEscaper.escape(line)).getBytes(UTF_8));
    } catch (Errno _) {
      // Progress is optional.
    }
  }

  /** A question, with the cursor left after it. */
  void ask(String question) {
    try {
      flush();
      messages.write((TerminalEscaper.escape(question) + " ").getBytes(UTF_8));
    } catch (Errno e) {
      throw new BermException("ask a question", e, "check where standard error goes");
    }
  }

  /** Returns false once standard output has no reader. */
  public boolean flush() {
    byte[] text = pending.toString().getBytes(UTF_8);
    pending.setLength(0);
    try {
      reports.write(text);
      return true;
    } catch (Errno e) {
      if (e.number() != Errno.EPIPE) { // as in "berm log | head"
        throw new BermException("write the report", e, "check where standard output goes");
      }
      return false;
    }
  }
}
