package dev.berm.session.exec;

import dev.berm.BermException;
import java.util.List;
import java.util.Map;

/**
 * A command for a live sandbox.
 *
 * @param folder where it starts, inside; a relative one counts from the sandbox's own
 * @param variables added to those of the policy
 * @param timeout in milliseconds, or 0 for none
 */
public record ExecRequest(
    List<String> words, String folder, Map<String, String> variables, long timeout) {
  /** execve allows a quarter of RLIMIT_STACK, which is seldom more than this. */
  private static final int MAX_SIZE = 4 << 20;

  public ExecRequest {
    if (words.isEmpty()) {
      throw new BermException("the command is empty; name a program");
    }
    long size = check(folder);
    for (String word : words) {
      size += check(word);
    }
    for (Map.Entry<String, String> variable : variables.entrySet()) {
      if (variable.getKey().isEmpty() || variable.getKey().contains("=")) {
        throw new BermException("a variable's name is empty or holds \"=\"; rename it");
      }
      size += check(variable.getKey()) + check(variable.getValue());
    }
    if (size > MAX_SIZE) {
      throw new BermException("the command line is too long; pass the data as input or in a file");
    }
  }

  private static int check(String text) {
    if (text.indexOf(0) >= 0) {
      throw new BermException(
          "a command cannot hold a NUL character; remove it, or pass the data as input");
    }
    return text.length() + 1;
  }
}
