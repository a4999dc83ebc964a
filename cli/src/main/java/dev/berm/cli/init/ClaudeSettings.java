package dev.berm.cli.init;

import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.SettingSource;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Turns Claude Code's settings into srt's, as Claude Code does for its sandbox: the project is
 * writable, and the rules of its tools add to the sandbox's lists.
 */
final class ClaudeSettings {
  private static final Pattern RULE = Pattern.compile("(?s)(\\w+)\\((.+)\\)");
  private static final Set<String> BUILT_INTO_SHELLS =
      Set.of(
          ".", "alias", "cd", "echo", "eval", "exec", "export", "kill", "printf", "set", "source");

  private final SrtImport into;
  private final Function<String, FilePath> place;
  private final List<FilePath> unreadable = new ArrayList<>();

  /** Where the file's relative paths start: empty for the project, or else ending in a slash. */
  private final String base;

  ClaudeSettings(SrtImport into, HostEnvironment host, Project project, FilePath file) {
    this.into = into;
    this.place = path -> SrtFiles.place(host, project.root(), path);
    FilePath users = host.home().child(".claude");
    this.base =
        ResolvedPath.real(file.parent()).equals(ResolvedPath.real(users))
                && !users.within(project.root())
            ? "~/.claude/"
            : "";
  }

  void convert() {
    if (!into.take("enabled").equals(Optional.of(true))) {
      into.stricter("this file does not turn Claude Code's sandbox on, and Berm always confines");
    }
    into.stricter("the rules hold for Claude Code itself, its hooks and its MCP servers too");
    into.stricter("a host that is not listed is refused; to be asked, set network.mode = \"ask\"");
    into.none("Claude Code's other files of settings", "only this one is imported");
    into.take("$schema");
    for (String list : List.of("allowRead", "denyRead", "allowWrite", "denyWrite")) {
      String key = "filesystem." + list;
      into.put(key, into.takeList(key, String.class).stream().map(this::sandboxPath).toList());
    }
    into.add("filesystem.allowWrite", ".");
    into.takeList("permissions.deny", String.class).forEach(this::deny);
    into.takeList("permissions.additionalDirectories", String.class)
        .forEach(folder -> grant("filesystem.allowWrite", folder));

    into.takeList("permissions.allow", String.class).forEach(this::allow);
    into.takeList("permissions.ask", String.class)
        .forEach(rule -> into.none("ask " + rule, "Berm asks about no tool, command or file"));
  }

  private String sandboxPath(String path) {
    return path.startsWith("//")
        ? path.substring(1)
        : path.startsWith("/") || path.startsWith("~") ? path : base + path;
  }

  private void deny(String rule) {
    Matcher parts = RULE.matcher(rule);
    String subject = parts.matches() ? parts.group(2) : "";
    switch (subject.isEmpty() ? "" : parts.group(1)) {
      case "Read" -> {
        denyPath("filesystem.denyRead", rule, subject);
        unreadable.add(place.apply(rulePath(subject)));
      }
      case "Edit", "Write", "MultiEdit", "NotebookEdit" ->
          denyPath("filesystem.denyWrite", rule, subject);
      case "Bash" -> denyCommand(rule, subject);
      case String tool when tool.equals("WebFetch") && subject.startsWith("domain:") ->
          into.add("network.deniedDomains", subject.substring("domain:".length()));
      default -> into.none("deny " + rule, "only Claude Code knows its tools");
    }
  }

  private void denyPath(String list, String rule, String pattern) {
    if (pattern.startsWith("!")) {
      into.stricter("deny " + rule + " is left out, since a denial has no exceptions");
      return;
    }
    // As in .gitignore, a lone name matches at any depth. So do Berm's patterns, in every grant.
    String path = pattern.replaceFirst("^(//|~/)(?=\\*\\*/)", "");
    String name = path.replaceFirst("/(\\*\\*)?$", "");
    into.add(list, name.matches("(?s).*/.*|\\.{0,2}|~|\\*\\*?") ? rulePath(path) : "**/" + name);
  }

  private String rulePath(String pattern) {
    String path =
        pattern.startsWith("//")
            ? pattern.substring(1)
            : pattern.startsWith("/") ? base + pattern.substring(1) : pattern;
    return path.matches("\\*{0,2}") ? "." : path;
  }

  private void denyCommand(String rule, String pattern) {
    String words = pattern.replaceFirst("[: ]?\\*$", "");
    Setting setting = Setting.written(PolicyKey.COMMANDS, words, SettingSource.POLICY_FILE, rule);
    if (BUILT_INTO_SHELLS.contains(words.replaceFirst("(?s) .*", ""))
        || into.problem(setting).isPresent()) {
      into.none("deny " + rule, "commands.deny takes only a program's name and plain words");
    } else {
      into.deny(PolicyKey.COMMANDS, words, rule);
      into.stricter(
          "a denied command is also stopped inside scripts, and whatever other arguments it has");
      if (pattern.matches(".*[^: ]\\*")) {
        into.none("the * in deny " + rule, "commands.deny matches whole words");
      }
    }
  }

  private void allow(String rule) {
    Matcher parts = RULE.matcher(rule);
    String subject = parts.matches() ? parts.group(2) : "";
    switch (subject.isEmpty() ? "" : parts.group(1)) {
      case "Read" -> grant("filesystem.allowRead", rulePath(subject));
      case "Edit" -> grant("filesystem.allowWrite", rulePath(subject));
      case String tool when tool.equals("WebFetch") && subject.startsWith("domain:") ->
          into.add("network.allowedDomains", subject.substring("domain:".length()));
      default ->
          into.none("allow " + rule, "it only spares Claude Code's question, and grants nothing");
    }
  }

  /** Here a denial always wins, while in srt and Berm a grant inside one would open it. */
  private void grant(String list, String path) {
    if (!place.apply(path).withinAny(unreadable)) {
      into.add(list, path);
    }
  }
}
