package dev.berm.server;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.Quantity;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What one key may use.
 *
 * @param given the amounts that the operator has named, as written
 */
public record Quota(Map<String, String> given) {
  public static final String SANDBOXES = "sandboxes";
  public static final String MEMORY = "memory";
  public static final String DISK = "disk";
  static final String LIFETIME = "lifetime";
  public static final String RATE = "rate";
  public static final String STORAGE = "storage";
  public static final List<String> NAMES =
      List.of(SANDBOXES, MEMORY, DISK, STORAGE, LIFETIME, RATE);

  private static final String NONE = "none";

  /** macOS cannot enforce a memory limit. */
  private static final Map<String, String> DEFAULTS =
      Map.of(
          SANDBOXES, "256",
          MEMORY, Darwin.HERE ? NONE : "2G",
          DISK, "1G",
          STORAGE, "20G",
          LIFETIME, "24h",
          RATE, "1000");

  public Quota {
    given.forEach((name, text) -> {
      try {
        amount(name, text);
      } catch (IllegalArgumentException e) {
        throw new BermException(flag(name) + ": " + e.getMessage());
      }
    });
  }

  public static String flag(String name) {
    return "--max-" + name;
  }

  private static long amount(String name, String text) {
    return switch (name) {
      case MEMORY, DISK, STORAGE -> text.equals(NONE) ? 0 : size(text);
      case LIFETIME -> Quantity.millis(text);
      default -> Quantity.whole(text, 1, 1_000_000, "a count");
    };
  }

  private static long size(String text) {
    if (Quantity.size(text) < 1 << 20) {
      throw new IllegalArgumentException(
          text + " is less than 1M; write a size like 512M, or none");
    }
    return Quantity.size(text) >> 20 << 20;
  }

  public String written(String name) {
    return given.getOrDefault(name, requireNonNull(DEFAULTS.get(name)));
  }

  /** A count, bytes or milliseconds. Zero is no limit. */
  public long amount(String name) {
    return amount(name, written(name));
  }

  /** This quota, with the server's amounts for those that it leaves out. */
  Quota over(Quota servers) {
    Map<String, String> all = new TreeMap<>(servers.given);
    all.putAll(given);
    return new Quota(all);
  }

  public HttpError exhausted() {
    return new HttpError(
        429, "this key may have " + written(SANDBOXES) + " running at once; kill a sandbox first");
  }

  public HttpError storageExhausted() {
    return new HttpError(
        429,
        "this key may store " + written(STORAGE) + "; delete a snapshot, or kill a paused sandbox");
  }
}
