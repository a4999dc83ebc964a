package dev.berm.core.rules;

import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.Quantity;
import java.util.List;
import java.util.Optional;

/**
 * A limit on the whole process tree.
 *
 * @param amount bytes, tasks, thousandths of a CPU, bytes a second, or milliseconds
 */
public record Limit(PolicyKey key, long amount, RuleSource rule) {
  public static final List<PolicyKey> KEYS =
      List.of(PolicyKey.MEMORY, PolicyKey.PIDS, PolicyKey.CPUS, PolicyKey.IO, PolicyKey.TIMEOUT);

  /** Threads count too. Large parallel builds stay well below this; a fork bomb does not. */
  private static final int DEFAULT_PIDS = 4096;

  /** The last setting of a key, or its default if it has one. */
  public static Optional<Limit> of(PolicyKey key, List<Setting> settings) {
    Limit limit =
        key == PolicyKey.PIDS
            ? new Limit(key, DEFAULT_PIDS, RuleSource.builtIn("the default process limit"))
            : null;
    for (Setting setting : settings) {
      if (setting.key() == key) {
        limit = of(setting);
      }
    }
    return Optional.ofNullable(limit);
  }

  public static Limit of(Setting setting) {
    return new Limit(setting.key(), setting.as(text -> parse(setting.key(), text)), setting.rule());
  }

  private static long parse(PolicyKey key, String text) {
    return switch (key) {
      case PIDS -> Quantity.whole(text, 1, 4_000_000, "a number of processes");
      case CPUS -> thousandths(text);
      case TIMEOUT -> Quantity.millis(text);
      default -> size(text);
    };
  }

  private static long size(String text) {
    long bytes = Quantity.size(text);
    if (bytes < 4096) {
      throw new IllegalArgumentException(text + " bytes is too little; add a unit, as in 512M");
    }
    return bytes;
  }

  private static long thousandths(String text) {
    double cpus = text.matches("\\d{0,4}\\.?\\d{1,3}") ? Double.parseDouble(text) : 0;
    if (cpus < 0.01) {
      throw new IllegalArgumentException(
          '"' + text + "\" is not a number of CPUs; write one like 2 or 0.5");
    }
    return Math.round(cpus * 1000);
  }

  /** The amount as a policy would write it. */
  public String written() {
    return switch (key) {
      case PIDS -> Long.toString(amount);
      case CPUS ->
          amount % 1000 == 0 ? Long.toString(amount / 1000) : Double.toString(amount / 1000.0);
      case TIMEOUT -> Quantity.formatMillis(amount);
      default -> Quantity.formatSize(amount);
    };
  }
}
