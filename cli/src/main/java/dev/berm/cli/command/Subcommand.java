package dev.berm.cli.command;

/** One of Berm's commands, with its arguments. Its help is the resource of the same name. */
interface Subcommand {
  /** Returns the exit status. */
  int run();
}
