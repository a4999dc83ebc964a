package dev.berm.learn;

import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Self;
import dev.berm.sys.Signal;
import dev.berm.sys.Tty;
import dev.berm.text.FilePath;
import java.util.List;

/**
 * Lends this process to one run, and takes it back. Meanwhile, standard output leads to standard
 * error, so that it stays clean for the policy. Input that is no terminal is empty, since only the
 * first round could read it.
 */
final class Interlude implements AutoCloseable {
  private final Fd input;
  private final Fd output;
  private final Runnable restoreLimit = Self.saveDescriptorLimit();

  Interlude() throws Errno {
    input = Fd.standard(0).duplicate();
    output = Fd.standard(1).duplicate();
    Fd.standard(1).redirect(Fd.standard(2));
    if (!Tty.isTerminal(input)) {
      try (Fd nothing = ExactFiles.open(FilePath.of("/dev/null"))) {
        Fd.standard(0).redirect(nothing);
      }
    }
  }

  @Override
  public void close() throws Errno {
    // The run's handlers would pass these to a sandbox that is gone.
    for (Signal signal : List.of(Signal.INT, Signal.TERM, Signal.HUP, Signal.TSTP)) {
      signal.handle(() -> signal.suffer(false));
    }
    for (Signal signal : List.of(Signal.CONT, Signal.WINCH, Signal.USR1)) {
      signal.handle(() -> {});
    }
    restoreLimit.run();
    try (input;
        output) {
      Fd.standard(0).redirect(input);
      Fd.standard(1).redirect(output);
    }
  }
}
