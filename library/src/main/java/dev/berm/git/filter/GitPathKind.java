package dev.berm.git.filter;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The kind of a file in a git folder, by its path relative to that folder. */
public enum GitPathKind {
  CONFIG,
  HOOK,
  /** Makes git take its config and hooks from another folder. */
  COMMONDIR,
  INDEX,
  /** Can name a program: the state of a rebase or the like, and the old files for remotes. */
  TODO,
  OBJECT,
  /** Locks, samples and files that git rewrites before it reads them again. */
  SCRATCH,
  OTHER;

  private static final Set<String> SCRATCH_NAMES =
      Set.of(
          "FETCH_HEAD",
          "ORIG_HEAD",
          "AUTO_MERGE",
          "COMMIT_EDITMSG",
          "TAG_EDITMSG",
          "info/refs",
          "gc.log",
          "gc.pid");

  /** Entries that tell the git folder of a submodule named "hooks" from a folder of hooks. */
  private static final Set<String> PARTS =
      Set.of(
          "config",
          "config.worktree",
          "index",
          "packed-refs",
          "description",
          "shallow",
          "objects",
          "refs",
          "logs",
          "info",
          "hooks",
          "modules",
          "worktrees",
          "reftable",
          "packed-refs.new",
          "gc.pid",
          "rebase-merge",
          "rebase-apply",
          "sequencer");

  /** Whether a file directly in a git folder is the index, or the shared half of a split one. */
  public static boolean isIndex(String name) {
    return name.equals("index") || name.startsWith("sharedindex.");
  }

  /** What git, or gitoxide for jj and cargo, puts among a new repository's hooks. Git runs none. */
  public static boolean isHookTemplate(String name) {
    return name.endsWith(".sample") || name.equals("docs.url");
  }

  static GitPathKind of(List<String> names) {
    if (names.isEmpty()) {
      return OTHER;
    }
    if (names.size() > 2 && names.getFirst().equals("worktrees")) {
      return of(names.subList(2, names.size()));
    }
    if (names.size() > 1 && names.getFirst().equals("modules")) {
      return inModules(names);
    }
    String name = names.getLast();
    if (names.getFirst().equals("hooks")) {
      return isHookTemplate(name) ? SCRATCH : HOOK;
    }
    if (name.endsWith(".lock")) {
      return SCRATCH;
    }
    return switch (names.getFirst()) {
      case "objects" -> OBJECT;
      case "remotes", "branches" -> names.size() > 1 ? TODO : OTHER;
      default -> names.size() <= 2 ? named(String.join("/", names)) : OTHER;
    };
  }

  static GitPathKind named(String name) {
    if (GitNames.CONFIGS.contains(name)) {
      return CONFIG;
    }
    if (name.equals("commondir")) {
      return COMMONDIR;
    }
    if (isIndex(name)) {
      return INDEX;
    }
    return RebaseFiles.NAMES.contains(name) ? TODO : SCRATCH_NAMES.contains(name) ? SCRATCH : OTHER;
  }

  /** A submodule's name may hold slashes, so its git folder may end at any of the names. */
  private static GitPathKind inModules(List<String> names) {
    int last = names.size() - 1;
    String name = names.getLast();
    for (int i = 2; i < last - 1; i++) {
      if (names.get(i).equals("refs")) {
        return name.endsWith(".lock") ? SCRATCH : OTHER;
      }
    }
    int hooks = names.subList(0, last).lastIndexOf("hooks");
    if (hooks > 0 && !isPart(names.get(hooks + 1))) {
      return of(names.subList(hooks, last + 1));
    }
    GitPathKind kind = name.equals("hooks") ? OTHER : of(List.of(name));
    if (kind == OTHER && last > 2 && !names.get(last - 1).equals("hooks")) {
      kind = isPart(name) ? OTHER : of(names.subList(last - 1, last + 1));
    }
    int objects = names.subList(0, last).lastIndexOf("objects");
    return kind == OTHER && objects > 1 && isObject(names.subList(objects + 1, last + 1))
        ? OBJECT
        : kind;
  }

  private static boolean isPart(String name) {
    String plain = name.endsWith(".lock") ? name.substring(0, name.lastIndexOf('.')) : name;
    return PARTS.contains(plain)
        || Character.isUpperCase(name.charAt(0))
        || plain.matches("head|[a-z]+_(head|msg|editmsg|mode)|" + GitPath.SYMLINK_PROBE);
  }

  private static boolean isObject(List<String> names) {
    String first = names.getFirst();
    return names.size() > 1
        && (first.length() == 2 || first.equals("pack") || first.equals("info"));
  }

  /**
   * Whether a git folder at these names would have its config and hooks recognised. A .git file
   * must point to no other: below refs, for one, "config" is just a branch.
   */
  static boolean mayBeGitFolder(List<String> names) {
    List<String> hook = new ArrayList<>(names);
    hook.addAll(List.of("hooks", "pre-commit"));
    return of(hook) == HOOK;
  }
}
