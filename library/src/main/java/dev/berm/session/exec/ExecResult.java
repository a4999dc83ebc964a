package dev.berm.session.exec;

import java.util.List;
import java.util.stream.Stream;

/**
 * How a call ended.
 *
 * @param status the exit status, 128 plus the signal, or 124 after a timeout
 * @param signal the signal that ended the command, or 0
 * @param warnings what Berm had to do, or what ended the command
 * @param refusals what the gateway refused meanwhile, each with its remedy
 */
public record ExecResult(
    int status, int signal, boolean timedOut, List<String> warnings, List<String> refusals) {
  public List<String> notes() {
    return Stream.concat(warnings.stream(), refusals.stream()).toList();
  }
}
