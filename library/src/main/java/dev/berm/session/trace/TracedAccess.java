package dev.berm.session.trace;

import dev.berm.core.os.FilePath;
import dev.berm.core.rules.Remedy;
import dev.berm.core.rules.RuleDecision;
import java.util.Optional;

/**
 * A file access that is worth a record: a write, a refusal, or a use of a grant on trial.
 *
 * @param probe whether it looks like a search for something that the program can do without
 * @param wholeFolder a setting that would lift the same refusal for the path's neighbours too
 */
record TracedAccess(
    AccessKind access,
    FilePath path,
    RuleDecision decision,
    boolean probe,
    Optional<Remedy> wholeFolder) {}
