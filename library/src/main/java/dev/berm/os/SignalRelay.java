package dev.berm.os;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Native;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Runs the actions for signals. The JDK's way, by reflection, would cost each start 12 ms. */
final class SignalRelay extends Thread {
  static final SignalRelay INSTANCE = started();

  private final Map<Integer, Runnable> actions = new ConcurrentHashMap<>();
  private final Fd.Pair pipe;

  private SignalRelay(Fd.Pair pipe) {
    this.pipe = pipe;
    setDaemon(true);
  }

  private static SignalRelay started() {
    try {
      SignalRelay relay = new SignalRelay(Fd.pipe());
      relay.start();
      return relay;
    } catch (Errno e) {
      throw new BermException("listen for signals", e, "close some programs, and try again");
    }
  }

  void on(int number, Runnable action) {
    actions.put(number, action);
    Native.relaySignal(number, pipe.second().number());
  }

  @Override
  public void run() {
    try {
      for (byte[] number = new byte[1]; pipe.first().read(number, 0, 1) == 1; ) {
        Thread.ofPlatform().daemon().start(actions.getOrDefault((int) number[0], () -> {}));
      }
    } catch (Errno e) {
      throw new UncheckedIOException(e);
    }
  }
}
