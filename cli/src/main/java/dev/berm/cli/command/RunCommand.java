package dev.berm.cli.command;

import dev.berm.api.Sandbox;
import java.util.List;

/** {@code berm run}. */
final class RunCommand implements Subcommand {
  @Override
  public List<Option> options() {
    return Option.policyAnd(Option.QUIET, Option.CONTINUE, Option.TRACE);
  }

  @Override
  public boolean takesCommand() {
    return true;
  }

  @Override
  public int execute(Arguments arguments, Console console) {
    List<String> command = arguments.words(1, Integer.MAX_VALUE, "run [OPTIONS] [--] COMMAND...");
    return Sandbox.runInForeground(
        arguments.policy(),
        command,
        console::say,
        arguments.has(Option.QUIET) ? _ -> {} : console::say,
        ApplyQuestion.afterRun(arguments, console));
  }
}
