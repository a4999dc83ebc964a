package dev.berm.backend;

import dev.berm.core.os.Fd;
import java.io.IOException;
import java.util.Map;

/** A machine that shares no files with this one, and has berm-guest. */
public interface Remote {
  /** For messages. */
  String name();

  /**
   * What {@link Backend#reconnect} needs. It is stored, so it holds no secret. Runs with equal
   * addresses reuse a copy.
   */
  Map<String, String> address();

  /**
   * Starts berm-guest outside the sandbox, in Berm's own folder there. Only one runs at a time.
   *
   * @return a blocking socket with its standard input and output, which ends if the connection does
   */
  Fd start(String... arguments) throws IOException;

  /** Whether a later run can find this run's files there. */
  boolean lasts();

  /**
   * Called once, after the sandbox has closed.
   *
   * @param keep whether the machine has work that could not be fetched, and so must stay
   */
  void close(boolean keep);
}
