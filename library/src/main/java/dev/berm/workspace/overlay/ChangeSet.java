package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import java.util.List;

/**
 * Held changes, as they stand against the host now.
 *
 * @param changes sorted by path; some may lie outside the project, in other writable grants
 * @param notes what the user should know, such as that a pipe or a git setting is never applied
 */
public record ChangeSet(
    String run, FilePath project, List<PathChange> changes, List<String> notes) {}
