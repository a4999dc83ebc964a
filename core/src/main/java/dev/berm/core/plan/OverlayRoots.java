package dev.berm.core.plan;

import dev.berm.core.os.FilePath;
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

  public boolean holds(FilePath path) {
    return path.withinAny(roots) && !path.withinAny(direct);
  }

  /** Whether the write gate makes the changes to a writable path. */
  public boolean gates(FilePath path) {
    return control == WriteControl.GATE && !holds(path);
  }
}
