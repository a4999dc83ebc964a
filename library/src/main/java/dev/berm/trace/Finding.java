package dev.berm.trace;

import dev.berm.policy.Decision;
import dev.berm.text.FilePath;
import java.util.Optional;

/**
 * A file access that is worth a record: a write, a refusal, or a use of a grant on trial.
 *
 * @param probe whether it looks like a search for something that the program can do without
 * @param wholeFolder a setting that would lift the same refusal for the path's neighbours too
 */
record Finding(
    Access access,
    FilePath path,
    Decision decision,
    boolean probe,
    Optional<Decision.Remedy> wholeFolder) {}
