package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.api.Sandbox;
import dev.berm.cli.Main;
import dev.berm.cli.mcp.ToolServer;
import dev.berm.core.os.CurrentProcess;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.List;

/** {@code berm mcp}. */
record McpCommand(Arguments arguments, Console console) implements Subcommand {
  static final List<Option> OPTIONS =
      Option.policyAnd(Option.WORK_TREE, Option.CONTINUE, Option.TRACE);

  @Override
  public int run() {
    arguments.words(0, 0, "mcp [OPTIONS]");
    try (Sandbox sandbox = Sandbox.open(arguments.policy(), "mcp", console::say)) {
      ServerSignals.install(() -> {
        try {
          sandbox.close();
        } finally {
          CurrentProcess.exit(0); // nothing can wake the thread that reads the input
        }
      });
      ToolServer.serve(
          sandbox.tools(), Main.version(), System.in, new FileOutputStream(FileDescriptor.out));
      return 0;
    } catch (IOException e) {
      throw new BermException("read the client's messages", e, "start the server again");
    }
  }
}
