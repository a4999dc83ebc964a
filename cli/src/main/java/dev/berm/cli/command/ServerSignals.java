package dev.berm.cli.command;

import dev.berm.os.ProcessSettings;
import dev.berm.os.Signal;
import java.util.List;

/** Readies this process to serve for a long time. */
final class ServerSignals {
  private ServerSignals() {}

  /**
   * Where there is one sandbox, call this once it is open: it should inherit the user's own limits.
   */
  static void install(Runnable end) {
    ProcessSettings.raiseDescriptorLimit();
    ProcessSettings.forbidCoreDumps();
    for (Signal signal : List.of(Signal.TERM, Signal.INT, Signal.HUP)) {
      signal.handle(end);
    }
  }
}
