package dev.berm.workspace.diff;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.os.Diagnostics;
import dev.berm.os.Tty;
import dev.berm.state.HostEnvironment;
import dev.berm.workspace.overlay.ChangeSet;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Optional;
import java.util.StringJoiner;

/**
 * Where a report goes. For a terminal everything is escaped. Anywhere else a patch keeps its exact
 * bytes, and every other line beside it is escaped and starts with "#", which git skips.
 */
public final class DiffOutput implements AutoCloseable {
  /** Colours, by their terminal codes. */
  enum Style {
    PLAIN(""),
    HEADING("1"),
    ALERT("1;33"),
    ADDED("32"),
    REMOVED("31"),
    HUNK("36");

    private final String code;

    Style(String code) {
      this.code = code;
    }
  }

  /** The reader has closed the pipe, as in "berm diff | head". */
  private static final class ReaderGone extends RuntimeException {}

  private final DiffContent.Sink sink;
  private final Runnable onClose;
  private final boolean terminal;
  private final boolean coloured;
  private final ByteArrayOutputStream pending = new ByteArrayOutputStream();
  private String commentPrefix = "";

  /** Takes the lines of a patch as they are. Closing it does nothing. */
  final OutputStream exact =
      new OutputStream() {
        @Override
        public void write(int oneByte) {
          if (oneByte == '\n') {
            endLine();
          } else {
            pending.write(oneByte);
          }
        }

        @Override
        public void write(byte[] bytes, int offset, int length) {
          pending.write(bytes, offset, length);
        }
      };

  DiffOutput(DiffContent.Sink sink, Runnable onClose, boolean terminal, boolean coloured) {
    this.sink = sink;
    this.onClose = onClose;
    this.terminal = terminal;
    this.coloured = coloured;
  }

  /** Writes straight to a descriptor. */
  public static DiffOutput on(HostEnvironment host, Fd out) {
    boolean terminal = Tty.isTerminal(out);
    return new DiffOutput(out::write, () -> {}, terminal, terminal && wantsColour(host));
  }

  /** Writes to standard output, through the user's pager if that is a terminal. */
  public static DiffOutput paged(HostEnvironment host, ChangeSet changes, Diagnostics diagnostics) {
    Fd out = Fd.standard(1);
    Optional<Pager> pager =
        Tty.isTerminal(out) ? Pager.start(host, changes, diagnostics) : Optional.empty();
    return pager.isPresent()
        ? new DiffOutput(pager.get()::write, pager.get()::await, true, wantsColour(host))
        : on(host, out);
  }

  private static boolean wantsColour(HostEnvironment host) {
    return host.variable("NO_COLOR").isEmpty() && !host.variable("TERM").orElse("").equals("dumb");
  }

  boolean isTerminal() {
    return terminal;
  }

  /** Call this if the output includes a patch, so that other lines are marked as comments. */
  void expectPatch() {
    commentPrefix = terminal ? "" : "# ";
  }

  /** Runs a writer and flushes. Stops quietly if the reader closes the pipe. */
  void fill(Runnable writing) {
    try {
      writing.run();
      flush();
    } catch (ReaderGone e) {
      pending.reset();
    }
  }

  /** A line for people. */
  void comment(Style style, String text) {
    show(style, TerminalEscaper.escape(text));
  }

  /** A line of a file, for people. Unlike a name, it keeps its tabs. */
  void quote(Style style, String text) {
    StringJoiner line = new StringJoiner("\t");
    for (String part : text.split("\t", -1)) {
      line.add(TerminalEscaper.escape(part));
    }
    show(style, line.toString());
  }

  private void show(Style style, String safe) {
    String line = safe.isEmpty() ? commentPrefix.strip() : commentPrefix.concat(safe);
    byte[] bytes =
        (coloured && style != Style.PLAIN ? "\033[" + style.code + "m" + line + "\033[m" : line)
            .getBytes(UTF_8);
    pending.writeBytes(bytes);
    endLine();
  }

  private void endLine() {
    pending.write('\n');
    if (pending.size() >= 1 << 15) {
      flush();
    }
  }

  void exactLine(String ascii) {
    pending.writeBytes(ascii.getBytes(US_ASCII));
    endLine();
  }

  private void flush() {
    try {
      sink.accept(pending.toByteArray(), 0, pending.size());
      pending.reset();
    } catch (IOException e) {
      if (e instanceof Errno errno && errno.number() != Errno.EPIPE) {
        throw new BermException("write the report", e, "check where standard output goes");
      }
      throw new ReaderGone();
    }
  }

  /** Waits for the user to leave the pager. */
  @Override
  public void close() {
    onClose.run();
  }
}
