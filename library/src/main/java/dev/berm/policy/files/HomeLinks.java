package dev.berm.policy.files;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.RuleSource;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Protects what the settings in the user's home are linked to, where the sandbox could write it.
 * Dotfile managers make such links, file by file or for a whole folder.
 */
final class HomeLinks implements FolderWalk.Visitor {
  private static final RuleSource RULE =
      RuleSource.builtIn("files that your settings link to are read-only");

  /** For each settings folder. Plugins can be huge, and the user's own files are near the top. */
  private static final int MAX_FOLDERS = 64;

  private static final int MAX_DEPTH = 4;

  private static final String HOME = "~/";
  private static final String CONFIG = "~/.config/";

  private static final Map<String, String> MOVED_BY =
      Map.ofEntries(
          Map.entry(CONFIG, "XDG_CONFIG_HOME"),
          Map.entry("~/.claude/", "CLAUDE_CONFIG_DIR"),
          Map.entry("~/.codex/", "CODEX_HOME"),
          Map.entry("~/.copilot/", "COPILOT_HOME"),
          Map.entry("~/.gemini/", "GEMINI_CLI_HOME"));

  private final FileRulesBuilder builder;
  private final Set<FilePath> visited = new HashSet<>();

  private final Map<FilePath, Integer> depths = new HashMap<>();
  private int foldersLeft;
  private final Set<String> inHome;
  private final Set<String> inConfig;

  /** From the usual start of a path to the one that the user's variables give it. */
  private final Map<String, String> moved = new HashMap<>();

  HomeLinks(FileRulesBuilder builder) {
    this.builder = builder;
    inHome = namesIn(builder.host.home());
    inConfig = namesIn(builder.host.home().child(".config"));
    Map<String, String> variables = builder.host.variables();
    MOVED_BY.forEach((usual, variable) -> {
      String value = variables.getOrDefault(variable, "");
      if (value.startsWith("/")) {
        moved.put(usual, value.concat(usual.equals("~/.gemini/") ? "/.gemini/" : "/"));
      }
    });
  }

  private static Set<String> namesIn(FilePath folder) {
    Set<String> names = new HashSet<>();
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(ResolvedPath.real(folder))) {
      names.add(entry.name());
    }
    return names;
  }

  /** Takes a path from files.txt. Most tools are not installed, and those cost no system call. */
  void protect(String word) {
    String start = word.startsWith(CONFIG) ? CONFIG : HOME;
    int end = word.indexOf('/', start.length());
    String name = word.substring(start.length(), end < 0 ? word.length() : end);
    if (word.startsWith("$")) {
      DefaultFileRules.places(builder, word).forEach(this::protect);
    } else if ((start.equals(HOME) ? inHome : inConfig).contains(name)) {
      protect(builder.resolve(word));
    }
    for (Map.Entry<String, String> entry : moved.entrySet()) {
      if (word.startsWith(entry.getKey())) {
        protect(builder.resolve(entry.getValue().concat(word.substring(entry.getKey().length()))));
      }
    }
  }

  /** Looks at a file or folder of settings, and at the links in it. */
  private void protect(ResolvedPath place) {
    protectTarget(place);
    if (Stat.is(place.real(), Stat.Kind.FOLDER)) {
      depths.clear();
      foldersLeft = MAX_FOLDERS;
      FolderWalk walk = new FolderWalk(this);
      walk.add(place.real());
      walk.finish();
    }
  }

  @Override
  public boolean enter(FilePath folder) {
    return foldersLeft-- > 0 && visited.add(folder);
  }

  @Override
  public void visit(FilePath folder, List<NoFollowFiles.Entry> entries, FolderWalk walk) {
    int depth = depths.getOrDefault(folder, 1);
    for (NoFollowFiles.Entry entry : entries) {
      FilePath path = folder.child(entry.name());
      boolean isFolder = entry.kind() == Stat.Kind.FOLDER;
      if (entry.kind() == Stat.Kind.LINK) {
        ResolvedPath resolved = ResolvedPath.of(folder, entry.name());
        protectTarget(resolved);
        path = resolved.real();
        isFolder = Stat.is(path, Stat.Kind.FOLDER);
      }
      if (isFolder && depth < MAX_DEPTH && !DefaultFileRules.SKIPPED.contains(entry.name())) {
        depths.putIfAbsent(path, depth + 1);
        walk.add(path);
      }
    }
  }

  private void protectTarget(ResolvedPath resolved) {
    for (ResolvedPath.Link link : resolved.links()) {
      builder.linkedSettings.addAll(List.of(link.path(), resolved.real()));
    }
    if (!resolved.links().isEmpty() && builder.isChangeable(resolved)) {
      builder.protect(resolved, RULE);
    }
  }
}
