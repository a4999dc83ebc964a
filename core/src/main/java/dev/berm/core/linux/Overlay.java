package dev.berm.core.linux;

import dev.berm.core.os.FilePath;

/**
 * A copy-on-write layer that holds what the sandbox writes beneath one of the host's folders.
 *
 * @param work the kernel's scratch folder, on the same file system as {@code upper}
 * @param cache whether it stands in for the project's lasting layer over one of the host's caches
 */
public record Overlay(FilePath folder, FilePath upper, FilePath work, boolean cache) {
  public Overlay(FilePath folder, FilePath upper, FilePath work) {
    this(folder, upper, work, false);
  }
}
