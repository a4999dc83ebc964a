package dev.berm.policy.files;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.RuleSource;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.WorkTreeFolder;
import java.util.List;
import java.util.TreeSet;

/** Keeps Berm's git work trees from all runs but their own, even if a folder above is granted. */
final class WorkTreeRules {
  private static final FileRule HIDDEN =
      new FileRule(FileRule.Effect.HIDE, RuleSource.builtIn("other runs' work trees are hidden"));

  private WorkTreeRules() {}

  static void add(FileRulesBuilder builder) {
    FilePath root = builder.project.root();
    FilePath home = WorkTreeFolder.home(builder.host);
    for (FilePath folder : new TreeSet<>(List.of(home, WorkTreeFolder.usualHome(builder.host)))) {
      if (folder.equals(home) && root.parent().parent().within(home)) {
        hideOthers(builder, home);
      } else {
        builder.deny(ResolvedPath.of(folder), HIDDEN);
      }
    }
  }

  /**
   * A denial above the project would hide it, and a grant that lifts one turns the git filter off.
   */
  private static void hideOthers(FileRulesBuilder builder, FilePath home) {
    FilePath own = home;
    for (String name : OsText.split(builder.project.root().relativeTo(home), '/').subList(0, 2)) {
      FilePath parent = own;
      own = own.child(name);
      if (builder.isInWritableGrant(parent)) {
        throw new BermException(
            "a write grant holds %s, where other runs' work trees are made; grant narrower folders"
                .formatted(parent));
      }
      if (parent.withinAny(builder.granted)) {
        for (FilePath other : NoFollowDirs.children(parent)) {
          if (!other.equals(own)) {
            builder.add(other, HIDDEN);
          }
        }
      }
    }
  }
}
