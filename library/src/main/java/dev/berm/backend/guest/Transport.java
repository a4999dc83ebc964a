package dev.berm.backend.guest;

import dev.berm.core.os.Fd;
import java.io.IOException;
import java.util.Map;

/** How a backend runs a shell script on a remote machine. All else is {@link RemoteGuest}'s. */
public interface Transport {
  /** One running script. */
  interface Channel {
    /** Returns once nothing of the channel runs on this machine. */
    void close();
  }

  /** The machine's name in messages. */
  String name();

  /** What to try if the machine cannot be reached. */
  String remedy();

  /** See {@link dev.berm.backend.Remote#address}. */
  Map<String, String> address();

  /**
   * Starts {@code sh -c script}, and does not wait. It must duplicate the descriptors, and close
   * its copies when the script has ended.
   *
   * @param script one line, with no single quote, backslash or exclamation mark
   * @param stdio a socket for its standard input and output
   */
  Channel run(String script, Fd stdio, Fd stderr) throws IOException;

  /** See {@link dev.berm.backend.Remote#lasts}. */
  default boolean lasts() {
    return true;
  }

  /** See {@link dev.berm.backend.Remote#close}. */
  default void close(boolean keep) {}
}
