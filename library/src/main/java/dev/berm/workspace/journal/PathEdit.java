package dev.berm.workspace.journal;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One change to one path, in a list that leads back to the run's first change there. */
final class PathEdit {
  /** The gate's number for the step. */
  final int step;

  /** How many records of the log come before its last. */
  final int position;

  FileState before;
  final FileState after;

  /** Whether the user changed the path between the previous edit and this one. */
  boolean followsUser;

  @Nullable PathEdit previous;

  PathEdit(
      int step,
      int position,
      FileState before,
      FileState after,
      boolean followsUser,
      @Nullable PathEdit previous) {
    this.step = step;
    this.position = position;
    this.before = before;
    this.after = after;
    this.followsUser = followsUser;
    this.previous = previous;
  }

  /** Merges the previous edit if it is of the same step, since no undo stops between them. */
  void absorbPrevious() {
    PathEdit earlier = previous;
    if (earlier != null && earlier.step == step && !followsUser) {
      before = earlier.before;
      followsUser = earlier.followsUser;
      previous = earlier.previous;
    }
  }

  /** This edit and the earlier ones, the oldest first. */
  List<PathEdit> history() {
    List<PathEdit> edits = new ArrayList<>();
    for (PathEdit edit = this; edit != null; edit = edit.previous) {
      edits.add(edit);
    }
    return edits.reversed();
  }
}
