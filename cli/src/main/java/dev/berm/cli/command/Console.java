package dev.berm.cli.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.os.Tty;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** Berm's own output and questions. Every line is escaped, since it may quote a sandbox. */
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

  /** Asks on standard error, and reads the answer. Empty if standard input has ended. */
  private Optional<String> ask(String question) {
    try {
      flush();
      messages.write((TerminalEscaper.escape(question) + " ").getBytes(UTF_8));
    } catch (Errno e) {
      throw new BermException("ask a question", e, "check where standard error goes");
    }
    Optional<String> line = readLine();
    if (line.isEmpty()) {
      sayMore("");
    }
    return line;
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

  static boolean isInteractive() {
    return Tty.isTerminal(Fd.standard(0)) && Tty.isTerminal(Fd.standard(2));
  }

  /** Asks until it gets one of the letters. The last is also the answer if the input ends. */
  char choose(String question, String letters) {
    while (true) {
      Optional<String> line = ask(question).map(text -> text.strip().toLowerCase(Locale.ROOT));
      if (line.isEmpty()) {
        return letters.charAt(letters.length() - 1);
      }
      if (!line.get().isEmpty() && letters.indexOf(line.get().charAt(0)) >= 0) {
        return line.get().charAt(0);
      }
    }
  }

  boolean confirm(String question) {
    return choose(question + " [y/n]", "yn") == 'y';
  }

  /** Only a "y" or "yes" that is typed after the question agrees. Earlier input is dropped. */
  boolean confirmAfterFlush(String question) {
    try {
      new Tty(Fd.standard(0)).discardInput();
    } catch (Errno hungUp) {
      return false;
    }
    return ask(question + " [y/N]").filter(text -> text.strip().matches("(?i)y|yes")).isPresent();
  }

  /** Byte by byte, so that the rest of the input stays for whoever reads next. */
  private static Optional<String> readLine() {
    StringBuilder line = new StringBuilder();
    byte[] one = new byte[1];
    try {
      while (Fd.standard(0).read(one, 0, 1) == 1) {
        if (one[0] == '\n') {
          return Optional.of(line.toString());
        }
        line.append((char) one[0]);
      }
    } catch (Errno e) {
      return Optional.empty();
    }
    return line.isEmpty() ? Optional.empty() : Optional.of(line.toString());
  }
}
