package dev.berm.git.filter;

import dev.berm.core.os.OsText;
import dev.berm.git.format.ConfigParser;
import dev.berm.git.format.IndexParser;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** What a file in a git folder is to git, going by the names that lead to it from that folder. */
public enum GitPathKind {
  CONFIG,
  HOOK,
  /** Makes git take its config and hooks from another folder. */
  COMMONDIR,
  INDEX,
  /** Can name a program: the state of a rebase or the like, and the old files for remotes. */
  TODO,
  OBJECT,
  /** Of no lasting worth. */
  SCRATCH,
  OTHER;

  /** Git finds out whether it can make links by making one with a name of this pattern. */
  public static final String LINK_TRIAL = "t\\w{6}";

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
  private static final Set<String> TODO_NAMES =
      Set.of(
          "rebase-merge/git-rebase-todo",
          "rebase-merge/git-rebase-todo.backup",
          "rebase-merge/strategy",
          "rebase-apply/strategy",
          "rebase-apply/apply-opt",
          "sequencer/todo",
          "sequencer/opts");

  /** What a git folder holds, and a folder of hooks does not. */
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

  private static final Set<String> STRATEGIES =
      Set.of("ort", "recursive", "resolve", "octopus", "ours", "subtree");

  public static GitPathKind of(List<String> names) {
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
      return name.endsWith(".sample") ? SCRATCH : HOOK;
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

  /**
   * Whether a path is an object, a folder of them or a shared index. Those are named for their
   * content, so two versions never conflict, and any branch or index may have come to need one.
   */
  public static boolean isOnlyAdded(List<String> names) {
    int last = names.size() - 1;
    return switch (of(names)) {
      case OBJECT -> true;
      case INDEX -> names.getLast().startsWith("sharedindex.");
      default ->
          last > 2
              && names.get(last - 1).equals("objects")
              && names.getLast().matches("[0-9a-f]{2}")
              && !names.contains("refs");
    };
  }

  private static GitPathKind named(String name) {
    return switch (name) {
      case "config", "config.worktree" -> CONFIG;
      case "commondir" -> COMMONDIR;
      case "index" -> INDEX;
      default ->
          name.startsWith("sharedindex.")
              ? INDEX
              : TODO_NAMES.contains(name) ? TODO : SCRATCH_NAMES.contains(name) ? SCRATCH : OTHER;
    };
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
        || plain.matches("head|[a-z]+_(head|msg|editmsg|mode)|" + LINK_TRIAL);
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
  public static boolean mayBeGitFolder(List<String> names) {
    List<String> hook = new ArrayList<>(names);
    hook.addAll(List.of("hooks", "pre-commit"));
    return of(hook) == HOOK;
  }

  /**
   * Whether a sandbox's file may reach the host as it is. Config and hooks never may, and an index
   * has its doors to be checked besides.
   */
  public static boolean isHarmless(List<String> names, byte[] content) {
    String name = names.getLast();
    return switch (of(names)) {
      case CONFIG, HOOK -> false;
      case COMMONDIR ->
          names.size() > 2
              && names.get(names.size() - 3).equals("worktrees")
              && List.of("../..", "../..\n").contains(OsText.decode(content));
      case TODO -> isHarmlessTodo(names, OsText.decode(content));
      case INDEX -> name.equals("index") || IndexParser.isShared(name, content);
      // What looks like a branch could be the config of a submodule called "a/refs/b".
      case OTHER ->
          !names.contains("modules")
              || (named(name) != CONFIG && named(name) != COMMONDIR)
              || OsText.decode(content).matches("(?s)[0-9a-f]{40}.*|ref: refs/.*");
      case OBJECT, SCRATCH -> true;
    };
  }

  /** If not, the file is harmless unread, however large it is. */
  public static boolean dependsOnContent(List<String> names) {
    return of(names) == INDEX || of(names) == TODO || !isHarmless(names, new byte[0]);
  }

  private static boolean isHarmlessTodo(List<String> names, String text) {
    if (!TODO_NAMES.contains(names.get(names.size() - 2) + "/" + names.getLast())) {
      return false;
    }
    return switch (names.getLast()) {
      case "strategy" -> STRATEGIES.contains(text.strip());
      case "opts" ->
          STRATEGIES.containsAll(
                  ConfigParser.values(text).getOrDefault("options.strategy", List.of()))
              && text.lines().allMatch(line -> line.matches("\\[options]|\t[a-z-]+ = [^\\\\\"]*"));
      // Other options of "git apply" write outside the work tree.
      case "apply-opt" ->
          OsText.split(text.strip(), ' ').stream()
              .allMatch(word ->
                  word.matches("'(-[Cp]\\d+|--(whitespace=[a-z-]+|ignore-[a-z-]+|reject|quiet))'"));
      default -> OsText.split(text, '\n').stream().noneMatch(GitPathKind::isExec);
    };
  }

  private static boolean isExec(String line) {
    return line.stripLeading().startsWith("x") || line.stripLeading().startsWith("exec");
  }

  /** A to-do list with its exec lines commented out. */
  public static byte[] withoutExec(byte[] todo) {
    StringBuilder text = new StringBuilder();
    for (String line : OsText.split(OsText.decode(todo), '\n')) {
      text.append(isExec(line) ? "# " : "").append(line).append('\n');
    }
    return OsText.encode(text.toString());
  }
}
