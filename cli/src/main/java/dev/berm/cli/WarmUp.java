package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.core.linux.SeccompFilter;
import java.net.InetAddress;
import java.time.LocalDate;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;

/**
 * Does on a second core the slow first steps of things that a run needs a little later, in the
 * order in which it needs them.
 */
final class WarmUp extends Thread {
  WarmUp() {
    setDaemon(true);
  }

  @Override
  public void run() {
    var _ = LocalDate.ofEpochDay(0);
    new CompletableFuture<>().complete(this);
    var _ = InetAddress.getLoopbackAddress();
    Executors.newCachedThreadPool(Thread.ofPlatform().factory()).shutdown();
    try {
      SeccompFilter.getReady();
    } catch (BermException _) {
      // The backend says so, if it needs a filter.
    }
  }
}
