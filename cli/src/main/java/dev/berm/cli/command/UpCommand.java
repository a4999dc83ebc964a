package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.api.Sandbox;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Quantity;
import dev.berm.session.exec.SandboxNameLock;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/**
 * {@code berm up}. The launcher leaves this process in the background once it says that it is
 * ready.
 */
final class UpCommand implements Subcommand {
  private static final String IDLE = "--idle";

  @Override
  public List<String> options() {
    return Arguments.policyOptions(IDLE, Arguments.QUIET, Arguments.CONTINUE, Arguments.TRACE);
  }

  @Override
  public boolean opensSandbox() {
    return true;
  }

  @Override
  public int execute(HostEnvironment host, Arguments arguments, Console console) {
    String name = SandboxNameLock.checked(arguments.words(1, 1, "up NAME [OPTIONS]").getFirst());
    long idle = idle(arguments);
    if (SandboxNameLock.inUse(host).contains(name)) {
      throw SandboxNameLock.taken(name);
    }
    try (Sandbox sandbox = Sandbox.open(arguments.policy(), "up " + name, console::say)) {
      ServerSignals.begin(sandbox::close);
      sandbox.share(name);
      if (!arguments.has(Arguments.QUIET)) {
        console.say(
            name
                + " is up until it has been idle for "
                + Quantity.formatMillis(idle)
                + "; use it with: berm exec "
                + name
                + " -- COMMAND");
      }
      try (Fd launcher = Fd.standard(1).duplicate()) {
        CurrentProcess.detach();
        launcher.write(new byte[1]);
      }
      sandbox.awaitEnd(Duration.ofMillis(idle));
      return 0;
    } catch (IOException e) {
      throw new BermException("go into the background", e, "start berm up again");
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  private static long idle(Arguments arguments) {
    try {
      return Quantity.millis(arguments.value(IDLE).orElse("1h"));
    } catch (IllegalArgumentException e) {
      throw new BermException(IDLE + ": " + e.getMessage());
    }
  }
}
