package dev.berm.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.TerminalEscaper;
import dev.berm.session.exec.ExecResult;
import dev.berm.session.exec.HeadTailBuffer;
import java.util.List;

/** How a command ended, and what it printed. That is the sandbox's text: escape it to show it. */
public final class Result {
  private final ExecResult result;
  private final byte[] output;
  private final byte[] errors;
  private final boolean cut;

  Result(ExecResult result, HeadTailBuffer output, HeadTailBuffer errors) {
    this.result = result;
    this.output = output.head();
    this.errors = errors.head();
    this.cut = output.omitted() + errors.omitted() > 0;
  }

  /** {@return the exit status, 128 plus the signal that ended the command, or 124 on a timeout} */
  public int status() {
    return result.status();
  }

  /** {@return whether the command's timeout ended it} */
  public boolean timedOut() {
    return result.timedOut();
  }

  /** {@return the standard output, read as UTF-8} */
  public String output() {
    return new String(output, UTF_8);
  }

  /** {@return the exact standard output} */
  public byte[] outputBytes() {
    return output.clone();
  }

  /** {@return the standard error, read as UTF-8} */
  public String errors() {
    return new String(errors, UTF_8);
  }

  /** {@return whether a stream went on past its {@linkplain Command#outputLimit limit}} */
  public boolean isCut() {
    return cut;
  }

  /**
   * {@return what Berm has to say, such as a host that was refused and how to allow it} A refusal
   * is named to every command that was running at the time.
   */
  public List<String> notes() {
    return result.notes();
  }

  @Override
  public String toString() {
    return TerminalEscaper.escape("status " + status() + ": " + output() + errors() + notes());
  }
}
