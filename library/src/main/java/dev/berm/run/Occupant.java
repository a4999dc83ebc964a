package dev.berm.run;

import dev.berm.backend.Ending;
import dev.berm.secret.Vault;
import java.io.IOException;
import java.util.List;

/** What happens in a sandbox between its building and its end: one command, or many calls. */
public interface Occupant {
  /** What the log calls the run. */
  List<String> command(Vault vault);

  /** Returns once nothing is left running inside. */
  Ending occupy(Site site) throws IOException;

  /** See {@link Outcome}. */
  default Runnable lastAct(Ending ending) {
    return () -> {};
  }

  default boolean wasCutShort() {
    return false;
  }
}
