package dev.berm.policy;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.WriteControl;
import java.util.ArrayList;
import java.util.List;

/**
 * Where the sandbox's writes go to a copy-on-write layer, and not to the host.
 *
 * @param review whether the user asked for that; if not, the changes are applied when the run ends
 * @param roots the files and folders under a layer, none inside another
 * @param direct the paths that are written in place all the same
 */
public record OverlayRoots(
    boolean review, WriteControl control, List<FilePath> roots, List<FilePath> direct) {
  static OverlayRoots of(
      FileRulesBuilder draft, MergedSettings settings, List<FilePath> named, WriteControl control) {
    boolean review =
        settings.all(PolicyKey.REVIEW).stream().anyMatch(setting -> setting.value().equals("true"));
    List<FilePath> roots =
        new ArrayList<>(
            review || control == WriteControl.LAYER ? draft.writableGrants() : List.of());
    roots.removeIf(root -> root.withinAny(named));
    return new OverlayRoots(
        review,
        control,
        List.copyOf(FilePath.outermost(roots)),
        roots.isEmpty() ? List.of() : named);
  }

  public boolean holds(FilePath path) {
    return path.withinAny(roots) && !path.withinAny(direct);
  }

  /** Whether the write gate makes the changes to a writable path. */
  public boolean gates(FilePath path) {
    return control == WriteControl.GATE && !holds(path);
  }
}
