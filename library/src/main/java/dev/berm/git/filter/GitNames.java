package dev.berm.git.filter;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/** The names in a git folder that the policy, the write gate and review all have to watch. */
public final class GitNames {
  public static final List<String> CONFIGS = List.of("config", "config.worktree");

  /**
   * The entries that choose what git runs. A commondir file makes git take its config and hooks
   * from the folder that it names.
   */
  public static final List<String> CONTROLLING =
      List.of("config", "config.worktree", "commondir", "hooks");

  /** Those, and the folders of objects, of further git folders, and of rebase state. */
  public static final Set<String> WATCHED = watched();

  private GitNames() {}

  private static Set<String> watched() {
    Set<String> names = new HashSet<>(CONTROLLING);
    names.addAll(List.of("objects", "modules", "worktrees", "remotes", "branches"));
    names.addAll(List.of("rebase-merge", "rebase-apply", "sequencer"));
    return Set.copyOf(names);
  }

  /** Whether git would take a folder for a git folder, given a test for the names in it. */
  public static boolean looksBare(Predicate<String> has) {
    return has.test("HEAD") && (has.test("commondir") || (has.test("objects") && has.test("refs")));
  }
}
