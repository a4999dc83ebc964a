package dev.berm.backend;

import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRules;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/**
 * How a running sandbox should see some paths from now on.
 *
 * @param wanted what a launch with the new rules would mount
 * @param changed the real paths whose grants differ
 * @param affects the paths whose mounts may change
 * @param links the symbolic links that lead to those grants
 * @param masked the files and folders that have a mask now, also those that no plan has
 * @param unmasked those of them that the new rules show
 * @param widens whether grants are given, and not taken back
 */
public record ViewRequest(
    Plan wanted,
    FileRules rules,
    List<FilePath> changed,
    Predicate<FilePath> affects,
    Set<FilePath> links,
    Set<FilePath> masked,
    Set<FilePath> unmasked,
    boolean widens) {
  public ViewRequest withWanted(Plan plan) {
    return new ViewRequest(plan, rules, changed, affects, links, masked, unmasked, widens);
  }
}
