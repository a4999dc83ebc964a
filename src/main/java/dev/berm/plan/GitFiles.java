package dev.berm.plan;

import dev.berm.git.GitConfig;
import dev.berm.git.Repository;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.host.Trail;
import dev.berm.policy.FileRules;
import dev.berm.policy.Glob;
import dev.berm.text.DataFile;
import dev.berm.text.FilePath;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;

/** Git's system-wide settings inside: the user's identity, and what git should overlook. */
final class GitFiles {
  static final FilePath CONFIG = FilePath.of("/etc/gitconfig");
  private static final FilePath IGNORE = FilePath.of("/etc/gitignore");

  private GitFiles() {}

  static List<Mount> of(Host host, Project project, FileRules rules) {
    FilePath gitFolder =
        Repository.at(project.root())
            .map(Repository::gitFolder)
            .orElse(project.root().child(".git"));
    GitConfig user = GitConfig.global(host, condition -> applies(host, condition, gitFolder));
    StringBuilder config = new StringBuilder("[core]\n\texcludesFile = " + IGNORE + "\n");
    for (DataFile.Row row : DataFile.rows(GitFiles.class, "git.txt")) {
      row.words()
          .forEach(key -> user.get(key).ifPresent(value -> config.append(entry(key, value))));
    }
    FilePath usersIgnore =
        user.get("core.excludesfile")
            .map(path -> user.path(host.home(), path))
            .orElseGet(() -> host.folderFrom("XDG_CONFIG_HOME", ".config").resolve("git/ignore"));
    // If a sandbox could write that path, it could make it a link to a secret.
    boolean planted =
        Trail.of(usersIgnore).links().stream()
            .anyMatch(link -> rules.mayWrite(link.path()).allowed());
    String ignore =
        (planted ? "" : Host.textOf(usersIgnore)) + "\n" + hiddenNames(project.root(), rules);
    return List.of(
        Mount.own(Mount.Kind.GENERATED, CONFIG, config, "your git identity is copied in"),
        Mount.own(
            Mount.Kind.GENERATED, IGNORE, ignore.replace("\0", ""), "git overlooks hidden files"));
  }

  private static String entry(String key, String value) {
    int first = key.indexOf('.');
    int last = key.lastIndexOf('.');
    String section =
        key.substring(0, first)
            + (last > first ? " \"" + key.substring(first + 1, last) + '"' : "");
    return "["
        + section
        + "]\n\t"
        + key.substring(last + 1)
        + " = "
        + GitConfig.quote(value)
        + "\n";
  }

  /**
   * Decides includeIf "gitdir:...", the usual way to have one identity for work and one for home.
   */
  private static boolean applies(Host host, String condition, FilePath gitFolder) {
    boolean anyCase = condition.startsWith("gitdir/i:");
    if (!anyCase && !condition.startsWith("gitdir:")) {
      return false;
    }
    String text = condition.substring(condition.indexOf(':') + 1);
    String start =
        text.startsWith("~/") || text.startsWith("./")
            ? host.home() + text.substring(1)
            : text.startsWith("/") ? text : "**/" + text;
    String pattern = FilePath.of(start + (text.endsWith("/") ? "**" : "")).toString();
    UnaryOperator<String> fold = name -> anyCase ? name.toLowerCase(Locale.ROOT) : name;
    return new Glob(FilePath.ROOT, fold.apply(pattern))
        .matches(FilePath.of(fold.apply(gitFolder.toString())));
  }

  /** Otherwise "git add -A" would fail on a hidden file, or commit an empty one in its place. */
  private static String hiddenNames(FilePath root, FileRules rules) {
    StringBuilder lines = new StringBuilder();
    for (FilePath path : rules.paths().tailSet(root, false)) {
      if (path.within(root) && !rules.mayRead(path).allowed()) {
        lines.append('/');
        for (char c : path.relativeTo(root).toCharArray()) {
          lines.append("*?[\\ ".indexOf(c) >= 0 ? "\\" : "").append(c == '\n' ? '?' : c);
        }
        lines.append('\n');
      }
    }
    return lines.toString();
  }
}
