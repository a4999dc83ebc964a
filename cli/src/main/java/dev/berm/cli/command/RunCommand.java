package dev.berm.cli.command;

import dev.berm.api.Sandbox;
import dev.berm.os.ProcessSettings;
import java.util.List;

/** {@code berm run}. */
record RunCommand(Arguments arguments, Console console) implements Subcommand {
  /** Has the launcher start the run again, in the foreground. supervisor.h knows this status. */
  private static final int NOT_DETACHED = 75;

  private static final Option DETACH = Option.toggle("--detach");
  static final List<Option> OPTIONS =
      Option.policyAnd(DETACH, Option.QUIET, Option.WORK_TREE, Option.CONTINUE, Option.TRACE);

  @Override
  public int run() {
    List<String> command = arguments.words(1, Integer.MAX_VALUE, "run [OPTIONS] [--] COMMAND...");
    if (ProcessSettings.isToDetach() && !arguments.has(DETACH)) {
      return NOT_DETACHED;
    }
    return Sandbox.runInForeground(
        arguments.policy(),
        command,
        console::say,
        arguments.has(Option.QUIET) ? _ -> {} : console::say,
        run -> ApplyQuestion.afterRun(arguments, run, console));
  }
}
