package dev.berm.policy.files;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRule;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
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
        builder.pendingWrites.add(() -> remember(builder.host, grant));
      }
    }
  }

  /** Call this before a sandbox can write a path. */
  public static void remember(HostEnvironment host, FilePath grant) {
    FilePath mark = marks(host).child(StateFile.nameFor(grant));
    if (!Stat.exists(mark)) {
      StateFile.write(mark, Json.object("path", grant));
    }
  }

  private static FilePath marks(HostEnvironment host) {
    return ResolvedPath.real(host.stateFolder()).resolve("writable/v1");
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
        || isMarked(builder.host, builder.project.projects(), path);
  }

  private static boolean isMarked(HostEnvironment host, FilePath projects, FilePath path) {
    String name = StateFile.nameFor(path);
    return Stat.exists(projects.child(name)) || Stat.exists(marks(host).child(name));
  }

  /** Whether a path lies in any project, or in a write grant of any earlier run. */
  public static boolean isInEarlierGrant(HostEnvironment host, FilePath path) {
    return isMarked(host, Project.states(host), path)
        || (!path.isRoot() && isInEarlierGrant(host, path.parent()));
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
