package dev.berm.api;

import dev.berm.BermException;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.session.exec.ExecRequest;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** A program and its arguments, which no shell reads. It is immutable: each method gives a copy. */
public final class Command {
  final ExecRequest order;
  final byte[] input;
  final boolean merged;
  final int limit;

  private Command(ExecRequest request, byte[] input, boolean merged, int limit) {
    this.order = request;
    this.input = input;
    this.merged = merged;
    this.limit = limit;
  }

  /** A program, which is looked for on the sandbox's {@code PATH}, and its arguments. */
  public static Command of(String... words) {
    return of(List.of(words));
  }

  /** A program, which is looked for on the sandbox's {@code PATH}, and its arguments. */
  public static Command of(List<String> words) {
    return new Command(
        new ExecRequest(List.copyOf(words), ".", Map.of(), 0), new byte[0], false, 16 << 20);
  }

  /** Starts in a folder inside. A relative one counts from where commands start otherwise. */
  public Command in(Path folder) {
    return with(
        new ExecRequest(order.words(), folder.toString(), order.variables(), order.timeout()));
  }

  /** Sets a variable, beside those that the policy gives. */
  public Command variable(String name, String value) {
    Map<String, String> variables = new HashMap<>(order.variables());
    variables.put(name, value);
    return with(
        new ExecRequest(order.words(), order.folder(), Map.copyOf(variables), order.timeout()));
  }

  /** Ends the command and all that it started after this time, with the status 124. */
  public Command timeout(Duration timeout) {
    if (!timeout.isPositive()) {
      throw new BermException("the timeout is " + timeout + "; give a positive one");
    }
    long millis = Math.clamp(TimeUnit.MILLISECONDS.convert(timeout), 1, 1L << 40);
    return with(new ExecRequest(order.words(), order.folder(), order.variables(), millis));
  }

  /** Sends the errors to the output, in the order of writing. */
  public Command mergeErrors() {
    return new Command(order, input, true, limit);
  }

  /** Gives {@link Sandbox#run} the command's input, which is otherwise empty. */
  public Command input(byte[] bytes) {
    return new Command(order, bytes.clone(), merged, limit);
  }

  /** Lets {@link Sandbox#run} keep so many bytes of each stream, and not 16 MiB. */
  public Command outputLimit(int bytes) {
    if (bytes < 0) {
      throw new BermException("the output limit is " + bytes + "; give 0 or more");
    }
    return new Command(order, input, merged, bytes);
  }

  private Command with(ExecRequest changed) {
    return new Command(changed, input, merged, limit);
  }

  @Override
  public String toString() {
    return TerminalEscaper.command(order.words());
  }
}
