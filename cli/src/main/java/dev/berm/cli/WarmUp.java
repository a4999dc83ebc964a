package dev.berm.cli;

import dev.berm.text.DataFile;
import dev.berm.text.Json;
import java.net.InetAddress;
import java.time.Instant;

/** Does on a second core the slow first steps of things that a run needs a little later. */
final class WarmUp extends Thread {
  WarmUp() {
    setDaemon(true);
  }

  @Override
  public void run() {

    DataFile.text(Main.class, "help/berm.txt"); // opens the jar
    Json.write(Json.object("time", Instant.EPOCH));
    InetAddress.getLoopbackAddress();
  }
}
