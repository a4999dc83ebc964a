package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.api.Policy;
import dev.berm.config.DidYouMean;
import dev.berm.config.PolicyKey;
import dev.berm.session.RunRequest;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A command's options and remaining words. It is a table, since picocli would double the start-up.
 */
public final class Arguments {
  static final String JSON = "--json";
  static final String QUIET = "--quiet";
  static final String TRACE = "--trace";
  static final String ALL = "--all";
  static final String PROJECT = "--project";
  static final String POLICY = "--policy";
  static final String CONTINUE = "--continue";
  static final String CHOOSE = "--choose";
  static final String PROTECTED = "--protected";
  static final String MERGE = "--merge";
  static final String REST = "--rest";
  static final String FORCE = "--force";
  static final String STAT = "--stat";
  static final String STEPS = "--steps";
  static final String TO = "--to";
  static final String UNAPPLIED = "--unapplied";
  static final String KIND = "--kind";
  static final String VERDICT = "--verdict";
  static final String FOLLOW = "--follow";
  static final String OLDER_THAN = "--older-than";
  static final String YES = "--yes";
  static final String APPARMOR = "--apparmor";
  private static final Set<String> SWITCHES =
      Set.of(
          JSON,
          QUIET,
          TRACE,
          ALL,
          CHOOSE,
          PROTECTED,
          MERGE,
          REST,
          FORCE,
          STAT,
          STEPS,
          UNAPPLIED,
          FOLLOW,
          YES,
          APPARMOR,
          ServeCommand.PLAIN_HTTP,
          ServeCommand.POD,
          PolicyKey.SSH_AGENT.flag(),
          PolicyKey.GPG_AGENT.flag(),
          PolicyKey.GPU.flag(),
          PolicyKey.CLIPBOARD.flag(),
          InitCommand.SCHEMA,
          PolicyKey.REVIEW.flag());

  private final Set<String> switches = new HashSet<>();

  private final List<String> shaping = new ArrayList<>();
  private final List<String> words = new ArrayList<>();
  private final Map<String, String> values = new HashMap<>();
  private int dashes = -1;
  private boolean help;

  /** The options that shape a policy, and some more. */
  static List<String> policyOptions(String... more) {
    List<String> options = new ArrayList<>(List.of(PROJECT, POLICY));
    for (PolicyKey key : PolicyKey.values()) {
      if (!key.flag().isEmpty() && !options.contains(key.flag())) {
        options.add(key.flag());
      }
    }
    options.addAll(List.of(more));
    return options;
  }

  public Arguments(String name, Subcommand subcommand, List<String> given) {
    Deque<String> rest = new ArrayDeque<>(given);
    while (!rest.isEmpty()) {
      String word = rest.removeFirst();
      if (word.equals("--help") || word.equals("-h")) {
        help = true;
      } else if (word.startsWith("-") && word.length() > 1 && !word.equals("--")) {
        readOption(name, subcommand.options(), word, rest);
      } else {
        dashes = word.equals("--") ? words.size() : dashes;
        words.addAll(word.equals("--") ? List.of() : List.of(word));
        if (word.equals("--") || subcommand.takesCommand()) {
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
          name + " has no option " + option + "; " + DidYouMean.suggest(option, known));
    }
    boolean shapes =
        option.equals(POLICY)
            || Stream.of(PolicyKey.values()).anyMatch(key -> key.flag().equals(option));
    if (option.equals(CONTINUE)) { // its value is optional, and so must follow an equals sign

      shaping.add(word);
      return;
    }
    if (SWITCHES.contains(option)) {
      if (equals >= 0) {
        throw new BermException(option + " takes no value; write it alone");
      }
      switches.add(option);
      if (shapes || option.equals(TRACE)) {
        shaping.add(option);
      }
      return;
    }
    if (equals < 0 && (rest.isEmpty() || rest.getFirst().startsWith("--"))) {
      throw new BermException(option + " needs a value; see: berm " + name + " --help");
    }
    String value = equals < 0 ? rest.removeFirst() : word.substring(equals + 1);
    if (shapes || option.equals(PROJECT)) {
      shaping.add(option + "=" + value);
    }
    if (!shapes) {
      values.merge(
          option,
          value,
          (first, next) ->
              option.equals(KIND) || option.equals(VERDICT) ? first + "," + next : next);
    }
  }

  Optional<String> value(String option) {
    return Optional.ofNullable(values.get(option));
  }

  /** The words before any "--". */
  List<String> beforeDashes() {
    return dashes < 0 ? words() : words().subList(0, dashes);
  }

  boolean has(String option) {
    return switches.contains(option);
  }

  public boolean wantsHelp() {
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

  public Optional<String> project() {
    return value(PROJECT);
  }

  /** The options that shape a policy, each as one word. */
  List<String> shaping() {
    return List.copyOf(shaping);
  }

  Policy policy() {
    Policy.Builder builder = Policy.builder();
    shaping.forEach(builder::option);
    return builder.build();
  }

  /** For the commands that look into a policy more deeply than the library lets a program. */
  RunRequest request(List<String> command) {
    RunRequest request = RunRequest.of(Optional.empty()).running(command);
    for (String word : shaping) {
      request = request.with(word);
    }
    return request;
  }
}
