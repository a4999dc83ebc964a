package dev.berm.cli.command;

import java.util.List;

/** One of Berm's commands. Its help is the resource of the same name. */
interface Subcommand {
  List<Option> options();

  /** Whether the first plain word starts another program's command line. */
  default boolean takesCommand() {
    return false;
  }

  /** Returns the exit status. */
  int execute(Arguments arguments, Console console);
}
