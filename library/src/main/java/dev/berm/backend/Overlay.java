package dev.berm.backend;

import dev.berm.text.FilePath;

/**
 * A copy-on-write layer that holds what the sandbox writes beneath one of the host's folders.
 *
 * @param work the kernel's scratch folder, on the same file system as {@code upper}
 */
public record Overlay(FilePath folder, FilePath upper, FilePath work) {}
