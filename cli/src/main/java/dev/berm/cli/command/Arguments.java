package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.api.Policy;
import dev.berm.config.DidYouMean;
import dev.berm.config.OptionWord;
import dev.berm.session.RunRequest;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * Splits a command line into options and plain words. {@link RunRequest#with(OptionWord)}
 * interprets the options of a run. This is written by hand because picocli would double the
 * start-up time.
 */
final class Arguments {
  private final Map<String, String> values = new HashMap<>();
  private final List<OptionWord> runOptions = new ArrayList<>();
  private final List<String> words = new ArrayList<>();
  private int dashes = -1;
  private boolean help;

  Arguments(String name, List<Option> known, boolean takesCommand, List<String> given) {
    Deque<String> rest = new ArrayDeque<>(given);
    while (!rest.isEmpty()) {
      String word = rest.removeFirst();
      if (word.equals("--help") || word.equals("-h")) {
        help = true;
      } else if (word.startsWith("-") && word.length() > 1 && !word.equals("--")) {
        readOption(name, known, word, rest);
      } else {
        dashes = word.equals("--") ? words.size() : dashes;
        words.addAll(word.equals("--") ? List.of() : List.of(word));
        if (word.equals("--") || takesCommand) {
          words.addAll(rest);
          rest.clear();
        }
      }
    }
  }

  private void readOption(String name, List<Option> known, String word, Deque<String> rest) {
    OptionWord given = OptionWord.parse(word);
    Option option = find(name, known, given.flag());
    if (option.arity() == Option.Arity.NONE) {
      given.requireNoValue();
    } else if (option.arity() != Option.Arity.OPTIONAL && given.value().isEmpty()) {
      if (rest.isEmpty() || rest.getFirst().startsWith("--")) {
        throw new BermException(option + " needs a value; see: berm " + name + " --help");
      }
      given = new OptionWord(given.flag(), Optional.of(rest.removeFirst()));
    }
    if (option.forRun()) {
      runOptions.add(given);
    }
    String value = given.value().orElse("");
    String earlier = option.arity() == Option.Arity.LIST ? values.get(option.flag()) : null;
    values.put(option.flag(), earlier == null ? value : earlier + "," + value);
  }

  private static Option find(String name, List<Option> known, String flag) {
    for (Option option : known) {
      if (option.flag().equals(flag)) {
        return option;
      }
    }
    List<String> flags = known.stream().map(Option::flag).toList();
    throw new BermException(
        name + " has no option " + flag + "; " + DidYouMean.suggest(flag, flags));
  }

  Optional<String> value(Option option) {
    return Optional.ofNullable(values.get(option.flag()));
  }

  /** The parser rejects a value by throwing IllegalArgumentException. */
  <T> Optional<T> value(Option option, Function<String, T> parser) {
    try {
      return value(option).map(parser);
    } catch (IllegalArgumentException e) {
      throw new BermException(option + ": " + e.getMessage());
    }
  }

  /** The words before any "--". */
  List<String> beforeDashes() {
    return dashes < 0 ? words() : words().subList(0, dashes);
  }

  boolean has(Option option) {
    return values.containsKey(option.flag());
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
    return value(Option.PROJECT);
  }

  /** The options of a run, each as one word. */
  List<String> runOptions() {
    return runOptions.stream().map(OptionWord::toString).toList();
  }

  Policy policy() {
    Policy.Builder builder = Policy.builder();
    for (OptionWord option : runOptions) {
      builder.option(option.toString());
    }
    return builder.build();
  }

  /** For the commands that need more of a policy than the public API shows. */
  RunRequest request(List<String> command) {
    RunRequest request = RunRequest.EMPTY.running(command);
    for (OptionWord option : runOptions) {
      request = request.with(option);
    }
    return request;
  }
}
