package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.api.Sandbox;
import dev.berm.host.Host;
import dev.berm.mcp.ToolServer;
import dev.berm.sys.Self;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.List;

/** {@code berm mcp}. */
final class McpCommand implements Command {
  @Override
  public List<String> options() {
    return Arguments.policyOptions(Arguments.CONTINUE, Arguments.TRACE);
  }

  @Override
  public boolean opensSandbox() {
    return true;
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    arguments.words(0, 0, "mcp [OPTIONS]");
    try (Sandbox sandbox = Sandbox.open(arguments.policy(), "mcp", console::say)) {
      Serving.begin(() -> {
        try {
          sandbox.close();
        } finally {
          Self.exit(0); // nothing can wake the thread that reads the input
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
