package dev.berm.cli.command;

import dev.berm.os.ProcessSettings;
import dev.berm.os.Signal;
import java.util.List;

/** Prepares this process to run as a server, and to stop cleanly on a signal. */
final class ServerSignals {
  private ServerSignals() {}

  /**
   * With a single sandbox, call this after opening it, so that it inherits the user's own rlimits.
   */
  static void install(Runnable end) {
    ProcessSettings.raiseDescriptorLimit();
    ProcessSettings.forbidCoreDumps();
    for (Signal signal : List.of(Signal.TERM, Signal.INT, Signal.HUP)) {
      signal.handle(end);
    }
  }
}
