package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.run.Request;
import dev.berm.settings.Key;
import dev.berm.settings.Setting;
import dev.berm.text.Spelling;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A command's options and remaining words. It is a table, since picocli would double the start-up.
 */
final class Arguments {
  static final String JSON = "--json";
  static final String QUIET = "--quiet";
  static final String ALL = "--all";
  static final String PROJECT = "--project";
  static final String POLICY = "--policy";
  private static final Set<String> SWITCHES = Set.of(JSON, QUIET, ALL, Key.SSH_AGENT.flag());

  private final Set<String> switches = new HashSet<>();
  private final List<String> policyFiles = new ArrayList<>();
  private final List<Setting> settings = new ArrayList<>();
  private final List<String> words = new ArrayList<>();
  private Optional<String> project = Optional.empty();
  private boolean help;

  /** The options that shape a policy, and some more. */
  static List<String> policyOptions(String... more) {
    List<String> options = new ArrayList<>(List.of(PROJECT, POLICY));
    Stream.of(Key.values())
        .map(Key::flag)
        .filter(flag -> !flag.isEmpty())
        .distinct()
        .forEach(options::add);
    options.addAll(List.of(more));
    return options;
  }

  Arguments(String name, Command command, List<String> given) {
    Deque<String> rest = new ArrayDeque<>(given);
    while (!rest.isEmpty()) {
      String word = rest.removeFirst();
      if (word.equals("--help") || word.equals("-h")) {
        help = true;
      } else if (word.startsWith("-") && word.length() > 1 && !word.equals("--")) {
        readOption(name, command.options(), word, rest);
      } else {
        words.addAll(word.equals("--") ? List.of() : List.of(word));
        if (word.equals("--") || command.takesCommand()) {
          words.addAll(rest);
          rest.clear();
        }
      }
    }
  }

  private void readOption(String name, List<String> known, String word, Deque<String> rest) {
    int equals = word.indexOf('=');
    String option = equals < 0 ? word : word.substring(0, equals);
    if (!known.contains(option)) {
      throw new BermException(
          name + " has no option " + option + "; " + Spelling.suggest(option, known));
    }
    if (SWITCHES.contains(option)) {
      if (equals >= 0) {
        throw new BermException(option + " takes no value; write it alone");
      }
      switches.add(option);
      if (option.equals(Key.SSH_AGENT.flag())) {
        settings.add(Setting.flag(Key.SSH_AGENT, "true"));
      }
      return;
    }
    if (equals < 0 && (rest.isEmpty() || rest.getFirst().startsWith("--"))) {
      throw new BermException(option + " needs a value; see: berm " + name + " --help");
    }
    String value = equals < 0 ? rest.removeFirst() : word.substring(equals + 1);
    switch (option) {
      case PROJECT -> project = Optional.of(value);
      case POLICY -> policyFiles.add(value);
      case "--env" -> settings.add(Setting.flag(value.contains("=") ? Key.SET : Key.PASS, value));
      default ->
          settings.add(
              Setting.flag(
                  Stream.of(Key.values())
                      .filter(key -> key.flag().equals(option))
                      .findFirst()
                      .orElseThrow(),
                  value));
    }
  }

  boolean has(String option) {
    return switches.contains(option);
  }

  boolean wantsHelp() {
    return help;
  }

  List<String> words() {
    return List.copyOf(words);
  }

  /** The words, which must number between two bounds. */
  List<String> words(int least, int most, String usage) {
    if (words.size() < least || words.size() > most) {
      throw new BermException(
          (words.size() < least ? "something is missing" : "unexpected \"" + words.get(most) + '"')
              + "; write: berm "
              + usage);
    }
    return words();
  }

  Optional<String> project() {
    return project;
  }

  Request request(List<String> command) {
    return new Request(project, List.copyOf(policyFiles), List.copyOf(settings), command);
  }
}
