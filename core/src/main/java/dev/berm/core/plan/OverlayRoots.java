package dev.berm.core.plan;

import dev.berm.core.os.FilePath;
import java.util.List;

/**
 * Where the sandbox's writes go to an overlay, and not to the user's files.
 *
 * @param review whether the user asked for review; if not, changes are applied as the run ends
 * @param roots the files and folders under an overlay, none inside another
 * @param direct the paths in the roots that are still written in place
 */
public record OverlayRoots(
    boolean review, WriteControl control, List<FilePath> roots, List<FilePath> direct) {

  public boolean contains(FilePath path) {
    return path.withinAny(roots) && !path.withinAny(direct);
  }

  /** Whether the write gate makes the changes to a writable path. */
  public boolean isGated(FilePath path) {
    return control == WriteControl.GATE && !contains(path);
  }
}
