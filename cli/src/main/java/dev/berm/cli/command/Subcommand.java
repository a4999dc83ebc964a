package dev.berm.cli.command;

import dev.berm.state.HostEnvironment;
import java.util.List;

/** One of Berm's commands. Its help is the resource of the same name. */
public interface Subcommand {
  List<String> options();

  /** Whether the first plain word starts another program's command line. */
  default boolean takesCommand() {
    return false;
  }

  /** Whether it opens a sandbox, which itself concludes what a killed Berm has left. */
  default boolean opensSandbox() {
    return false;
  }

  /** Returns the exit status. */
  int execute(HostEnvironment host, Arguments arguments, Console console);
}
