package dev.berm.cli.command;

import dev.berm.core.os.CurrentProcess;
import dev.berm.os.Signal;
import java.util.List;

/** Readies this process to serve for a long time. */
final class ServerSignals {
  private ServerSignals() {}

  /**
   * Where there is one sandbox, call this once it is open: it should inherit the user's own limits.
   */
  static void install(Runnable end) {
    CurrentProcess.raiseDescriptorLimit();
    CurrentProcess.forbidCoreDumps();
    for (Signal signal : List.of(Signal.TERM, Signal.INT, Signal.HUP)) {
      signal.handle(end);
    }
  }
}
