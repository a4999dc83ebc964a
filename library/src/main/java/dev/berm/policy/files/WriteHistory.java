package dev.berm.policy.files;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.FileRule;
import dev.berm.state.WriteMarks;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Tells whether a sandbox could have written a path, in this run or in an earlier one of any
 * project. What such a path links to or names must not be granted.
 */
public final class WriteHistory {
  private final FileRulesBuilder builder;
  private final Map<FilePath, Boolean> known = new HashMap<>();

  WriteHistory(FileRulesBuilder builder) {
    this.builder = builder;
  }

  /** Marks the user's write grants before the run. The project needs no mark: it has its state. */
  static void recordGrants(FileRulesBuilder builder) {
    for (FilePath grant : builder.usersPaths(FileRule.Effect.WRITE)) {
      if (!builder.project.isHosted() && !grant.within(builder.project.root())) {
        builder.pendingWrites.add(() -> WriteMarks.remember(builder.host, grant));
      }
    }
  }

  /** Takes a real path, or that of a link. */
  boolean includes(FilePath path) {
    Boolean answer = known.get(path);
    if (answer == null) {
      answer =
          wasGranted(path) || (!path.isRoot() && !isAlwaysDenied(path) && includes(path.parent()));
      known.put(path, answer);
    }
    return answer;
  }

  private boolean wasGranted(FilePath path) {
    return builder.writableGrants().contains(path)
        || WriteMarks.isMarked(builder.host, builder.project.projects(), path);
  }

  /** Whether every run hides or protects a path, whatever is writable above it. */
  private boolean isAlwaysDenied(FilePath path) {
    return builder.linkedSettings.contains(path)
        || builder.named.getOrDefault(path, List.of()).contains(DefaultFileRules.CREDENTIAL);
  }

  boolean includesLinkOf(ResolvedPath resolved) {
    for (ResolvedPath.Link link : resolved.links()) {
      if (includes(link.path())) {
        return true;
      }
    }
    return false;
  }
}
