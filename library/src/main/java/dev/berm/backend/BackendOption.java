package dev.berm.backend;

import dev.berm.BermException;

/**
 * A setting that only some backends take.
 *
 * @param origin the flag, or the file, line and key, with which an error message starts
 */
public record BackendOption(String value, String origin) {
  /** The options that exist. GPU is present only if it is switched on. */
  public enum Name {
    IMAGE,
    RUNTIME,
    GPU
  }

  public BermException fault(String problem) {
    return new BermException(origin + ": " + problem);
  }
}
