package dev.berm.fuzz;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.rules.Glob;
import dev.berm.policy.CommandRule;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;

/** Patterns and command rules, each with what it is tried on. See scripts/fuzz. */
public final class PolicyFuzz {
  private PolicyFuzz() {}

  /** The first byte chooses the parser. */
  public static void fuzzerTestOneInput(byte[] input) throws Exception {
    if (input.length == 0) {
      return;
    }
    byte[] bytes = Arrays.copyOfRange(input, 1, input.length);
    List<String> words = OsText.split(OsText.decode(bytes).replace('\0', ' '), '\n');
    if (words.size() < 2) {
      return;
    }
    Predicate<List<String>> rule;
    try {
      if (input[0] == 'g') {
        Glob glob = new Glob(FilePath.of("/project"), words.getFirst());
        rule = paths -> glob.matches(FilePath.of("/project").resolve(paths.getFirst()));
      } else {
        CommandRule command = new CommandRule(words.getFirst());
        rule = line -> command.matches(line.getFirst(), line.subList(1, line.size()));
      }
    } catch (IllegalArgumentException refused) {
      return;
    }
    boolean _ = rule.test(words.subList(1, words.size()));
  }
}
