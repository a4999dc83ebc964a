package dev.berm.core.rules;

import dev.berm.core.os.Quantity;
import java.util.Locale;

/**
 * A limit on the whole process tree.
 *
 * @param amount bytes, tasks, thousandths of a CPU, bytes a second, or milliseconds
 */
public record Limit(Kind kind, long amount, RuleSource rule) {
  /** The resource that is limited. */
  public enum Kind {
    MEMORY,
    PIDS,
    CPUS,
    IO,
    TIMEOUT;

    /** The name in policy files, in JSON and in init's "limit" event. */
    public String word() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /** The amount as a policy would write it. */
  public String written() {
    return switch (kind) {
      case PIDS -> Long.toString(amount);
      case CPUS ->
          amount % 1000 == 0 ? Long.toString(amount / 1000) : Double.toString(amount / 1000.0);
      case TIMEOUT -> Quantity.formatMillis(amount);
      default -> Quantity.formatSize(amount);
    };
  }
}
