package dev.berm.core.rules;

import java.util.Optional;

/**
 * The setting that would allow what a rule refused, as the configuration spells it.
 *
 * @param flag empty if only a policy file can hold the setting
 */
public record Remedy(String key, String value, Optional<String> flag, String line) {
  /** What a remedy grants. */
  public enum Kind {
    READ,
    WRITE,
    HOST,
    HOST_PORT,
    PRIVATE_ADDRESS
  }

  /** Spells a grant as a setting. */
  public interface Writer {
    Remedy write(Kind kind, String value);
  }

  /** The flag if there is one, or else the setting on one line. */
  public String brief() {
    return flag.orElseGet(() -> line.replaceFirst("\n", " ").replace("\n", ", "));
  }
}
