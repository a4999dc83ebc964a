package dev.berm.plan;

import dev.berm.git.GitConfig;
import dev.berm.git.Repository;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.host.Trail;
import dev.berm.policy.FileRules;
import dev.berm.policy.FileView;
import dev.berm.policy.Glob;
import dev.berm.sys.Stat;
import dev.berm.text.DataFile;
import dev.berm.text.FilePath;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Git's system-wide settings inside: the user's identity, and what git should overlook. */
public final class GitFiles {
  public static final FilePath CONFIG = FilePath.of("/etc/gitconfig");
  public static final FilePath IGNORE = FilePath.of("/etc/gitignore");
  public static final FilePath ATTRIBUTES = FilePath.of("/etc/gitattributes");

  /**
   * Answers for a stand-in with what is staged. An attribute holds in every work tree and clone, so
   * any file that is writable or has real content passes through. During "git mv" the index has yet
   * to name the new path, so an attribute gives the blob.
   */
  private static final String CLEAN =
      "if test ! -w %f && test -f %f && test -z \"$(tr -d '\\000\\n' <%f | head -c 1)\"; then git cat-file blob :./%f 2>/dev/null || git cat-file blob \"$(git check-attr berm-blob -- %f | sed 's/.* //')\"; else cat; fi";

  private static final List<String> SIGNING =
      List.of("gpg.format", "user.signingkey", "commit.gpgsign", "tag.gpgsign");

  private GitFiles() {}

  static List<Mount> of(Host host, Project project, FileView view, boolean sshAgent) {
    FileRules rules = view.rules();
    GitConfig user = usersConfig(host, project);
    StringBuilder config = new StringBuilder("[core]\n\texcludesFile = " + IGNORE + "\n");
    // What git leaves running in the background would end with the run, and never finish.
    config.append(entry("gc.autoDetach", "false")).append(entry("maintenance.autoDetach", "false"));
    for (DataFile.Row row : DataFile.rows(GitFiles.class, "git.txt")) {
      row.words()
          .forEach(key -> user.get(key).ifPresent(value -> config.append(entry(key, value))));
    }
    // Only ssh signing can work inside. With any other kind, commits there are simply unsigned.
    if (user.get("gpg.format").orElse("").equals("ssh")) {
      SIGNING.forEach(key -> user.get(key).ifPresent(value -> config.append(entry(key, value))));
    }
    config.append(sshAgent ? "" : entry("gpg.ssh.program", SshFiles.SIGNER.toString()));
    FilePath usersIgnore = user.excludesFile();
    // If a sandbox could write that path, it could make it a link to a secret.
    boolean planted = rules.mayRedirect(Trail.of(usersIgnore));
    String ignore =
        (planted ? "" : Host.textOf(usersIgnore)) + "\n" + hiddenNames(project.root(), rules);
    List<Mount> files = new ArrayList<>();
    if (view.hidden().mayIncludeTrackedFiles()) {
      config.append(entry("core.attributesFile", ATTRIBUTES.toString()));
      config.append(entry("filter.berm-hidden.clean", CLEAN));
      config.append(entry("filter.berm-hidden.smudge", "cat"));
      config.append(entry("filter.berm-hidden.required", "true"));
      files.add(
          Mount.own(Mount.Kind.GENERATED, ATTRIBUTES, "", "git takes hidden files for unchanged"));
    }
    files.add(Mount.own(Mount.Kind.GENERATED, CONFIG, config, "your git identity is copied in"));
    files.add(
        Mount.own(
            Mount.Kind.GENERATED, IGNORE, ignore.replace("\0", ""), "git overlooks hidden files"));
    return files;
  }

  /** Whether a plan generates one of these files. */
  public static boolean has(Plan plan, FilePath file) {
    for (Mount mount : plan.mounts()) {
      if (mount.kind() == Mount.Kind.GENERATED && mount.path().equals(file)) {
        return true;
      }
    }
    return false;
  }

  /** The line of {@link #IGNORE} for a path, or none outside work trees. */
  public static String exclusion(FilePath path, Plan plan) {
    return exclusion(path, plan.project().root(), plan.policy().files().rules());
  }

  /** The line of {@link #ATTRIBUTES} for a stand-in. A space would end the pattern. */
  public static String attribute(FilePath file, FilePath workTree, String blob) {
    return pattern(file, workTree).replace("\\ ", "[[:space:]]")
        + " filter=berm-hidden berm-blob="
        + blob
        + "\n";
  }

  private static GitConfig usersConfig(Host host, Project project) {
    FilePath gitFolder =
        Repository.at(project.root())
            .map(Repository::gitFolder)
            .orElse(project.root().child(".git"));
    return GitConfig.global(host, condition -> applies(host, condition, gitFolder));
  }

  /** Where the user's own config is granted, its core.excludesFile would replace Berm's. */
  static Map<String, String> overrides(Host host, Project project, FileRules rules) {
    boolean granted =
        Stream.of(".gitconfig", ".config/git/config")
            .map(name -> Trail.of(host.home(), name).real())
            .anyMatch(file -> Stat.exists(file) && rules.mayRead(file).allowed());
    return granted && usersConfig(host, project).get("core.excludesfile").isPresent()
        ? Map.of(
            "GIT_CONFIG_COUNT",
            "1",
            "GIT_CONFIG_KEY_0",
            "core.excludesFile",
            "GIT_CONFIG_VALUE_0",
            IGNORE.toString())
        : Map.of();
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
        text.startsWith("~/")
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
    for (FilePath path : rules.pathsInGrants()) {
      if (rules.ruling(path).hides() && Stat.exists(path)) {
        lines.append(exclusion(path, root, rules));
      }
    }
    return lines.toString();
  }

  private static String exclusion(FilePath path, FilePath root, FileRules rules) {
    return workTreeOf(path, root, rules).map(top -> pattern(path, top) + "\n").orElse("");
  }

  private static String pattern(FilePath path, FilePath top) {
    StringBuilder text = new StringBuilder("/");
    for (char c : path.relativeTo(top).toCharArray()) {
      text.append("*?[\\ ".indexOf(c) >= 0 ? "\\" : "").append(c < ' ' ? '?' : c);
    }
    return text.toString();
  }

  /** Git reads each line from the top of the nearest work tree, which may be a submodule. */
  private static Optional<FilePath> workTreeOf(FilePath path, FilePath root, FileRules rules) {
    for (FilePath folder = path.parent(); !folder.isRoot(); folder = folder.parent()) {
      if (folder.equals(root)
          || (Stat.exists(folder.child(".git")) && rules.mayWrite(folder).allowed())) {
        return Optional.of(folder);
      }
    }
    return Optional.empty();
  }
}
