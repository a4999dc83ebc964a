package dev.berm.git.filter;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitConfig;
import dev.berm.git.format.Repository;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The files that git's config makes git read settings from or run, whether or not they exist. */
public final class ExecutedPaths {
  /** The kind of each key in commands.txt. */
  private static final Map<String, String> COMMAND_KEYS = commandKeys();

  private final HostEnvironment host;
  private final FilePath workTree;

  /** Not a set: the first hash of a record builds method handles, which slows every start. */
  private final List<ResolvedPath> found = new ArrayList<>();

  private ExecutedPaths(HostEnvironment host, FilePath workTree) {
    this.host = host;
    this.workTree = workTree;
  }

  /**
   * Reads the system's, the user's and the repository's config. The git folder's own config files
   * and hooks folder are left out, and so is any folder that holds the work tree.
   */
  public static List<ResolvedPath> of(HostEnvironment host, Repository repository) {
    return of(host, repository, GitConfig.global(host, _ -> true));
  }

  /** The same, for a caller that has read the system's and the user's config already. */
  public static List<ResolvedPath> of(
      HostEnvironment host, Repository repository, GitConfig global) {
    ExecutedPaths paths = new ExecutedPaths(host, repository.workTree());
    List<FilePath> fixed =
        List.of(
            repository.commonFolder().child("config"),
            repository.gitFolder().child("config.worktree"));
    for (GitConfig config : List.of(global, repository.config(host))) {
      for (FilePath file : config.files()) {
        if (!fixed.contains(file)) {
          paths.found.add(ResolvedPath.of(file));
        }
      }
      paths.addNamedBy(config);
    }
    paths.found.addAll(linkedHooks(ResolvedPath.real(repository.commonFolder().child("hooks"))));
    paths.found.removeIf(path -> repository.workTree().within(path.real()));
    return List.copyOf(paths.found);
  }

  /** The programs and scripts that a command line runs in a work tree. */
  public static List<ResolvedPath> scripts(HostEnvironment host, FilePath workTree, String line) {
    return CommandScripts.of(host, workTree, GitConfig.expand(host, line));
  }

  public static List<String> hookNames() {
    List<String> names = new ArrayList<>();
    DataFile.rows(ExecutedPaths.class, "hooks.txt").forEach(row -> names.addAll(row.words()));
    return names;
  }

  /** Where the links in a real folder of hooks lead. */
  public static List<ResolvedPath> linkedHooks(FilePath folder) {
    List<ResolvedPath> targets = new ArrayList<>();
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(folder)) {
      if (entry.kind() == Stat.Kind.LINK) {
        targets.add(ResolvedPath.of(folder, entry.name()));
      }
    }
    return targets;
  }

  /** Every value counts, since which one holds can depend on the branch that is checked out. */
  private void addNamedBy(GitConfig config) {
    for (String path : config.all("core.hookspath")) {
      addHooks(config.expand(path));
    }
    for (String path : config.all("init.templatedir")) {
      // New repositories get their hooks from there.
      found.add(ResolvedPath.of(workTree, config.expand(path)));
    }
    for (String key : config.keys()) {
      String kind = kindOf(key);
      if (kind.isEmpty()) {
        continue;
      }
      for (String value : config.all(key)) {
        boolean marked = value.startsWith("!");
        if (marked || value.startsWith("/") || kind.equals("command")) {
          String line = marked ? value.substring(1) : config.expand(value);
          found.addAll(CommandScripts.of(host, workTree, line));
        }
      }
    }
  }

  private void addHooks(String path) {
    ResolvedPath hooks = ResolvedPath.of(workTree, path);
    if (!workTree.within(hooks.real())) {
      found.add(hooks);
      found.addAll(linkedHooks(hooks.real()));
    } else if (!path.isEmpty()) {
      hookNames().forEach(name -> found.add(ResolvedPath.of(workTree, path + "/" + name)));
    }
  }

  private static String kindOf(String key) {
    int first = key.indexOf('.');
    int last = key.lastIndexOf('.');
    String any = key.substring(0, first + 1).concat("*");
    return first == last
        ? COMMAND_KEYS.getOrDefault(key, COMMAND_KEYS.getOrDefault(any, ""))
        : COMMAND_KEYS.getOrDefault(any.concat(key.substring(last)), "");
  }

  private static Map<String, String> commandKeys() {
    Map<String, String> kinds = new HashMap<>();
    for (DataFile.Row row : DataFile.rows(ExecutedPaths.class, "commands.txt")) {
      for (String key : row.from(1)) {
        kinds.put(key, row.word(0));
      }
    }
    return kinds;
  }
}
