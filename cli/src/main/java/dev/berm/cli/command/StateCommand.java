package dev.berm.cli.command;

import dev.berm.core.os.FilePath;
import dev.berm.session.CrashRecovery;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.journal.RunLookup;

/**
 * A command that reads or changes stored state, and so runs crash recovery first. The other
 * commands open a sandbox, which does that itself.
 */
interface StateCommand extends Subcommand {
  @Override
  default int execute(Arguments arguments, Console console) {
    HostEnvironment host = HostEnvironment.current();
    FilePath root = RunLookup.locateProject(host, arguments.project());
    CrashRecovery.run(host, new Project(root, Project.states(host)), console::say);
    return execute(host, arguments, console);
  }

  int execute(HostEnvironment host, Arguments arguments, Console console);
}
