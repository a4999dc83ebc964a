package dev.berm.backend;

import dev.berm.core.rules.Limit;
import java.util.Set;

/**
 * How a command ended.
 *
 * @param status the exit status, or 128 plus the signal
 * @param signal the signal that ended it, or 0
 * @param limits the limits that the tree ran into
 */
public record ExitStatus(int status, int signal, Set<Limit.Kind> limits) {
  public static final int TIMED_OUT = 124;
}
