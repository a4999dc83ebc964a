package dev.berm.session;

import dev.berm.backend.ExitStatus;
import dev.berm.policy.secret.SecretStore;
import java.io.IOException;
import java.util.List;

/** What runs in a sandbox: one command, or many calls. */
public interface Workload {
  /** The command as the log records it. */
  List<String> command(SecretStore store);

  /** Returns once nothing is left running inside. */
  ExitStatus run(Session session) throws IOException;

  /** See {@link RunResult}. */
  default Runnable reraiseSignal(ExitStatus status) {
    return () -> {};
  }

  default boolean wasCutShort() {
    return false;
  }
}
