package dev.berm.policy;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.rules.RuleSource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Decides which programs may start. It guards against mistakes, and is no boundary. */
public final class CommandRules {
  /** These take a script's name as their first operand. A version may follow the name. */
  private static final List<String> INTERPRETERS =
      List.of("sh", "bash", "dash", "zsh", "ksh", "python", "node", "perl", "ruby");

  private final Map<CommandRule, RuleSource> denied = new LinkedHashMap<>();

  CommandRules(MergedSettings settings) {
    for (Setting setting : settings.all(PolicyKey.COMMANDS)) {
      denied.put(setting.as(CommandRule::new), setting.rule());
    }
  }

  public boolean isEmpty() {
    return denied.isEmpty();
  }

  /** The rule that forbids a program, known by any of these names, with these arguments. */
  public Optional<RuleSource> forbidding(List<String> names, List<String> arguments) {
    for (Map.Entry<CommandRule, RuleSource> entry : denied.entrySet()) {
      for (String name : names) {
        if (entry.getKey().matches(name, arguments)
            || (isInterpreter(name) && matchesScript(entry.getKey(), arguments))) {
          return Optional.of(entry.getValue());
        }
      }
    }
    return Optional.empty();
  }

  private static boolean isInterpreter(String name) {
    int end = name.length();
    while (end > 0 && "0123456789.".indexOf(name.charAt(end - 1)) >= 0) {
      end--;
    }
    return INTERPRETERS.contains(name.substring(0, end));
  }

  private static boolean matchesScript(CommandRule rule, List<String> arguments) {
    for (int i = 0; i < arguments.size(); i++) {
      String word = arguments.get(i);
      if (!word.startsWith("-")) {
        return rule.matches(lastName(word), arguments.subList(i + 1, arguments.size()));
      }
      if (!word.startsWith("--") && word.contains("c")) {
        return false; // -c: a program that the script starts is checked at its own execve
      }
    }
    return false;
  }

  public static String lastName(String path) {
    return path.substring(path.lastIndexOf('/') + 1);
  }
}
