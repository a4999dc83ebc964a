package dev.berm.core.plan;

import dev.berm.core.os.FilePath;
import java.util.List;

/**
 * What a backend can do on this machine, as far as the file rules depend on it.
 *
 * @param programs the programs outside that it runs, which no sandbox may change
 * @param needsSocketsMasked whether sockets in grants must be hidden, because the kernel would let
 *     the sandbox connect(2) to them
 * @param sharesCaches whether it can mount an overlay on the user's package caches
 * @param sharesShm whether the sandbox sees the machine's own /dev/shm, which can then be granted
 */
public record Capabilities(
    WriteControl writeControl,
    List<FilePath> programs,
    boolean needsSocketsMasked,
    boolean sharesCaches,
    boolean sharesShm) {
  /** For a backend with a mount namespace and overlays, which runs no other program. */
  public static Capabilities of(WriteControl writeControl) {
    return new Capabilities(writeControl, List.of(), false, true, false);
  }
}
