package dev.berm.policy;

import dev.berm.BermException;
import dev.berm.settings.Key;
import dev.berm.settings.Layers;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.util.ArrayList;
import java.util.List;

/**
 * Where the sandbox's writes go to a copy-on-write layer, and not to the host.
 *
 * @param review whether the user asked for that; if not, the changes are applied when the run ends
 * @param roots the files and folders under a layer, none inside another
 * @param direct the paths that are written in place all the same
 */
public record Holding(boolean review, List<FilePath> roots, List<FilePath> direct) {
  /**
   * No mount can guard a path that does not exist. So where the host's git would obey such a
   * vacancy unasked, the folder that it would appear in goes under a layer, also without review.
   */
  static Holding of(
      FileDraft draft, Layers layers, List<FilePath> named, List<FilePath> vacancies) {
    boolean review =
        layers.all(Key.REVIEW).stream().anyMatch(setting -> setting.value().equals("true"));
    List<FilePath> roots = new ArrayList<>(review ? draft.writableGrants() : List.of());
    for (FilePath vacancy : vacancies) {
      FilePath folder = folderAbove(vacancy);
      if (folder.withinAny(named)) {
        throw new BermException(
            "git would obey "
                + vacancy
                + ", which cannot be guarded in a direct folder while it does not exist; create it, or make less direct");
      }
      boolean known = roots.contains(folder);
      roots.add(folder);
      if (!review && !known && !ExactFiles.listIfPossible(folder).isEmpty()) {
        draft.warnings.add(
            "git would obey "
                + vacancy
                + ", which does not exist, so changes in "
                + folder
                + " are held until the run ends; to work in place, create it");
      }
    }
    roots.removeIf(root -> root.withinAny(named));
    return new Holding(
        review, List.copyOf(FilePath.outermost(roots)), roots.isEmpty() ? List.of() : named);
  }

  public boolean holds(FilePath path) {
    return path.withinAny(roots) && !path.withinAny(direct);
  }

  /** The existing folder in which a vacancy would appear. */
  static FilePath folderAbove(FilePath vacancy) {
    FilePath folder = vacancy.parent();
    return Stat.is(folder, Stat.Kind.FOLDER) || folder.isRoot() ? folder : folderAbove(folder);
  }
}
