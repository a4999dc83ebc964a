package dev.berm.session;

import dev.berm.backend.ExitStatus;
import dev.berm.policy.secret.SecretStore;
import java.io.IOException;
import java.util.List;

/** What happens in a sandbox between its building and its end: one command, or many calls. */
public interface Workload {
  /** What the log calls the run. */
  List<String> command(SecretStore store);

  /** Returns once nothing is left running inside. */
  ExitStatus occupy(SessionServices services) throws IOException;

  /** See {@link RunResult}. */
  default Runnable lastAct(ExitStatus status) {
    return () -> {};
  }

  default boolean wasCutShort() {
    return false;
  }
}
