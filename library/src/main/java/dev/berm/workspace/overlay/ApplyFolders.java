package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.state.Project;
import java.util.Comparator;
import java.util.List;

/** Where the journals of applies lie. A {@link ChangeStore} must stay while one refers to it. */
public final class ApplyFolders {
  /** The folder in a store that holds its finished applies. */
  public static final String APPLIED = "applied";

  /** A journal counts for as long as it has this file. */
  public static final String PLAN = "journal.json";

  private ApplyFolders() {}

  /** The names of the applies that are not wholly undone, the latest first. They sort by time. */
  public static List<String> names(Project project, String held) {
    return NoFollowFiles.listIfPossible(ChangeStore.folderOf(project, held).child(APPLIED)).stream()
        .map(NoFollowFiles.Entry::name)
        .filter(name -> Stat.exists(of(project, held, name).child(PLAN)))
        .sorted(Comparator.reverseOrder())
        .toList();
  }

  public static FilePath of(Project project, String held, String apply) {
    return ChangeStore.folderOf(project, held).child(APPLIED).child(apply);
  }

  /** It exists while an apply or an undo is going on, and after one was cut short. */
  public static FilePath pending(FilePath projectState) {
    return projectState.child("pending");
  }

  public static boolean isPendingIn(FilePath projectState) {
    return Stat.exists(pending(projectState));
  }
}
