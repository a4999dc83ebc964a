package dev.berm.cli.learn;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.os.ProcessSettings;
import dev.berm.os.Signal;
import dev.berm.os.Threads;
import dev.berm.os.Tty;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Redirects the standard streams for one round. Standard output goes to standard error, so that it
 * stays free for the policy. Input that is not a terminal is replayed from its start.
 */
final class StdioRedirect implements AutoCloseable {
  private final Fd input;
  private final Fd output;
  private @Nullable Thread feeder;
  private final Runnable restoreLimit = ProcessSettings.saveDescriptorLimit();

  StdioRedirect(ReplayedInput replayed) throws Errno {
    input = Fd.standard(0).duplicate();
    output = Fd.standard(1).duplicate();
    Fd.standard(1).redirect(Fd.standard(2));
    if (!Tty.isTerminal(input)) {
      Fd.Pair pipe = Fd.pipe();
      try (Fd end = pipe.first()) {
        Fd.standard(0).redirect(end);
      }
      feeder = Thread.ofPlatform().daemon().name("input").start(() -> replayed.feed(pipe.second()));
    }
  }

  @Override
  public void close() throws Errno {
    // The run's handlers would pass these to a sandbox that is gone.
    for (Signal signal : List.of(Signal.INT, Signal.TERM, Signal.HUP, Signal.TSTP)) {
      signal.handle(() -> signal.raiseDefault(false));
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
    if (feeder != null) {
      Threads.awaitEnd(feeder);
    }
  }
}
