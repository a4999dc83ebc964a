package dev.berm.backend;

import dev.berm.BermException;

/**
 * A setting that only some backends take.
 *
 * @param origin the flag, or the file, line and key, with which an error message starts
 */
public record BackendOption(String value, String origin) {
  /** The options that exist. GPU and CONTAINERS are present only if switched on. */
  public enum Name {
    IMAGE,
    RUNTIME,
    /** Its value is the real path of a folder that the file policy has accepted. */
    ROOTFS,
    TARGET,
    GPU,
    CONTAINERS
  }

  public BermException fault(String problem) {
    return new BermException(origin + ": " + problem);
  }
}
