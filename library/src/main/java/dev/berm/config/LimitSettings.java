package dev.berm.config;

import dev.berm.core.os.Quantity;
import dev.berm.core.rules.Limit;
import dev.berm.core.rules.RuleSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Reads the keys of [limits]. */
public final class LimitSettings {
  /** Threads count too. Large parallel builds stay well below this; a fork bomb does not. */
  private static final int DEFAULT_PIDS = 4096;

  private LimitSettings() {}

  public static PolicyKey key(Limit.Kind kind) {
    return PolicyKey.at("limits.".concat(kind.word())).orElseThrow();
  }

  /** The limits in effect. Throws if any setting of one is malformed. */
  public static List<Limit> all(List<Setting> settings) {
    List<Limit> limits = new ArrayList<>();
    for (Limit.Kind kind : Limit.Kind.values()) {
      find(kind, settings).ifPresent(limits::add);
    }
    return List.copyOf(limits);
  }

  /** The last setting of a limit, or its default if it has one. */
  public static Optional<Limit> find(Limit.Kind kind, List<Setting> settings) {
    PolicyKey key = key(kind);
    Limit limit =
        kind == Limit.Kind.PIDS
            ? new Limit(kind, DEFAULT_PIDS, RuleSource.builtIn("the default process limit"))
            : null;
    for (Setting setting : settings) {
      if (setting.key() == key) {
        limit = new Limit(kind, setting.as(text -> parse(kind, text)), setting.rule());
      }
    }
    return Optional.ofNullable(limit);
  }

  private static long parse(Limit.Kind kind, String text) {
    return switch (kind) {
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
}
