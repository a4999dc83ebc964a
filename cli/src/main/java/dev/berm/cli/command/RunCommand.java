package dev.berm.cli.command;

import dev.berm.api.Sandbox;
import dev.berm.state.HostEnvironment;
import java.util.List;

/** {@code berm run}. */
final class RunCommand implements Subcommand {
  @Override
  public List<String> options() {
    return Arguments.policyOptions(Arguments.QUIET, Arguments.CONTINUE, Arguments.TRACE);
  }

  @Override
  public boolean takesCommand() {
    return true;
  }

  @Override
  public boolean opensSandbox() {
    return true;
  }

  @Override
  public int execute(HostEnvironment host, Arguments arguments, Console console) {
    List<String> command = arguments.words(1, Integer.MAX_VALUE, "run [OPTIONS] [--] COMMAND...");
    return Sandbox.runInForeground(
        arguments.policy(),
        command,
        console::say,
        arguments.has(Arguments.QUIET) ? _ -> {} : console::say,
        run -> ApplyQuestion.ask(host, arguments, run, console));
  }
}
