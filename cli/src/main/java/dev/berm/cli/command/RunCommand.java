package dev.berm.cli.command;

import dev.berm.api.Sandbox;
import java.util.List;

/** {@code berm run}. */
record RunCommand(Arguments arguments, Console console) implements Subcommand {
  static final List<Option> OPTIONS = Option.policyAnd(Option.QUIET, Option.CONTINUE, Option.TRACE);

  @Override
  public int run() {
    List<String> command = arguments.words(1, Integer.MAX_VALUE, "run [OPTIONS] [--] COMMAND...");
    return Sandbox.runInForeground(
        arguments.policy(),
        command,
        console::say,
        arguments.has(Option.QUIET) ? _ -> {} : console::say,
        run -> ApplyQuestion.afterRun(arguments, run, console));
  }
}
