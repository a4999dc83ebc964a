package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.api.Sandbox;
import dev.berm.core.os.Quantity;
import dev.berm.os.ProcessSettings;
import dev.berm.session.exec.SandboxName;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/**
 * {@code berm up}. The launcher leaves this process in the background once it says that it is
 * ready.
 */
record UpCommand(Arguments arguments, Console console) implements Subcommand {
  private static final Option IDLE = Option.valued("--idle");
  static final List<Option> OPTIONS =
      Option.policyAnd(IDLE, Option.QUIET, Option.WORK_TREE, Option.CONTINUE, Option.TRACE);

  @Override
  public int run() {
    String name = SandboxName.checked(arguments.words(1, 1, "up NAME [OPTIONS]").getFirst());
    long idle = arguments.value(IDLE, Quantity::millis).orElse(Duration.ofHours(1).toMillis());
    if (SandboxName.inUse(HostEnvironment.current()).contains(name)) {
      throw SandboxName.taken(name);
    }
    try (Sandbox sandbox = Sandbox.open(arguments.policy(), "up " + name, console::say)) {
      ServerSignals.install(sandbox::close);
      sandbox.share(name);
      if (!arguments.has(Option.QUIET)) {
        console.say(
            "%s is up until it has been idle for %s; use it with: berm exec %s -- COMMAND"
                .formatted(name, Quantity.formatMillis(idle), name));
      }
      ProcessSettings.detach("");
      sandbox.awaitEnd(Duration.ofMillis(idle));
      return 0;
    } catch (IOException e) {
      throw new BermException("go into the background", e, "start berm up again");
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }
}
