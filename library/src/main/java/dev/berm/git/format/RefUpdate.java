package dev.berm.git.format;

import dev.berm.core.os.FilePath;
import java.util.Optional;

/**
 * A change in the value of one ref, however it is stored. HEAD counts as a ref.
 *
 * @param gitFolder the folder that stores the ref, which may be a submodule's or a work tree's
 * @param before an object's id or "ref: NAME", and empty if there was no such ref
 */
public record RefUpdate(
    FilePath gitFolder, String name, Optional<String> before, Optional<String> after) {}
