package dev.berm.cli.command;

import dev.berm.config.PolicyKey;
import dev.berm.session.RunRequest;
import java.util.ArrayList;
import java.util.List;

/**
 * An option of the command line. Those that several commands take are declared here, and the others
 * in their command. A policy key's option is declared by its {@link PolicyKey}. A library for
 * options would slow every start.
 *
 * @param forRun whether it belongs to a {@link RunRequest}
 */
record Option(String flag, Arity arity, boolean forRun) {
  /** How many values an option takes. */
  enum Arity {
    NONE,
    ONE,
    /** The value can only follow an equals sign. */
    OPTIONAL,
    /** Repeating the option adds to a comma-separated list. */
    LIST
  }

  static final Option PROJECT = new Option(RunRequest.PROJECT, Arity.ONE, true);
  static final Option WORK_TREE = new Option(RunRequest.WORK_TREE, Arity.ONE, true);
  static final Option POLICY = new Option(RunRequest.POLICY, Arity.ONE, true);
  static final Option CONTINUE = new Option(RunRequest.CONTINUE, Arity.OPTIONAL, true);
  static final Option TRACE = new Option(RunRequest.TRACE, Arity.NONE, true);
  static final Option ALL = toggle("--all");
  static final Option CHOOSE = toggle("--choose");
  static final Option FROM = valued("--from");
  static final Option JSON = toggle("--json");
  static final Option QUIET = toggle("--quiet");
  static final Option REST = toggle("--rest");
  static final Option YES = toggle("--yes");

  static Option toggle(String flag) {
    return new Option(flag, Arity.NONE, false);
  }

  static Option valued(String flag) {
    return new Option(flag, Arity.ONE, false);
  }

  static Option of(PolicyKey key) {
    return new Option(key.flag(), key.isSwitch() ? Arity.NONE : Arity.ONE, true);
  }

  /** The options that set a policy, followed by a command's own. */
  static List<Option> policyAnd(Option... own) {
    List<Option> options = new ArrayList<>(List.of(PROJECT, POLICY));
    for (PolicyKey key : PolicyKey.values()) {
      if (!key.flag().isEmpty() && key != PolicyKey.SET) { // SET shares --env with PASS
        options.add(of(key));
      }
    }
    options.addAll(List.of(own));
    return options;
  }

  @Override
  public String toString() {
    return flag;
  }
}
