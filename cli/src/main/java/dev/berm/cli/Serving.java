package dev.berm.cli;

import dev.berm.sys.Self;
import dev.berm.sys.Signal;
import java.util.List;

/** Readies this process to serve for a long time. */
final class Serving {
  private Serving() {}

  /**
   * Where there is one sandbox, call this once it is open: it should inherit the user's own limits.
   */
  static void begin(Runnable end) {
    Self.raiseDescriptorLimit();
    Self.forbidCoreDumps();
    for (Signal signal : List.of(Signal.TERM, Signal.INT, Signal.HUP)) {
      signal.handle(end);
    }
  }
}
