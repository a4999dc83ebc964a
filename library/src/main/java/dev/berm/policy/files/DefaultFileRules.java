package dev.berm.policy.files;

import dev.berm.BermException;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.Glob;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The file rules that hold with no policy at all, mostly from the table files.txt. */
public final class DefaultFileRules {
  /** Folders of other people's code, often huge. The default patterns do not look inside. */
  public static final Set<String> SKIPPED =
      Set.of(".git", "node_modules", "site-packages", "_deps");

  static final FileRule CREDENTIAL =
      new FileRule(FileRule.Effect.HIDE, RuleSource.builtIn("credentials are hidden"));

  static final FileRule SYSTEM =
      new FileRule(FileRule.Effect.READ, RuleSource.builtIn("system files are read-only"));

  private DefaultFileRules() {}

  /** What is shown of any Linux system. Directly in /etc, a final * matches any ending. */
  public static List<String> systemPaths() {
    List<String> paths = new ArrayList<>();
    for (DataFile.Row row : DataFile.rows(DefaultFileRules.class, "files.txt")) {
      if (row.word(0).equals("system")) {
        paths.addAll(row.from(1));
      }
    }
    return paths;
  }

  static void add(FileRulesBuilder builder, MergedSettings layers, List<FilePath> launchers) {
    List<FilePath> roots = workRoots(builder);
    List<NoFollowFiles.Entry> settingsFolder = NoFollowFiles.listIfPossible(FilePath.of("/etc"));
    RuleSource settings = RuleSource.builtIn("settings that the host runs are read-only");
    RuleSource driver = RuleSource.builtIn("what a GPU's driver needs is read-only");
    FileRule byName = new FileRule(FileRule.Effect.PROTECT, settings);
    List<FilePath> unsearched = unsearchedStartFolders(builder);
    HomeLinks homeLinks = new HomeLinks(builder);
    KeyFolders keyFolders = new KeyFolders(builder);
    List<DataFile.Row> rows = new ArrayList<>(DataFile.rows(DefaultFileRules.class, "files.txt"));
    if (Darwin.HERE) {
      rows.addAll(DataFile.rows(DefaultFileRules.class, "files-macos.txt"));
    }
    for (DataFile.Row row : rows) {
      for (String written : row.from(1)) {
        String word = Darwin.HERE ? written.replace("%20", " ") : written;
        switch (row.word(0)) {
          case "system" -> {
            for (ResolvedPath resolved : expand(builder, word, settingsFolder)) {
              if (builder.grantIfSafe(resolved, SYSTEM.effect(), SYSTEM.rule())) {
                builder.system.add(resolved.real());
              }
            }
          }
          case "gpu" -> {
            if (layers.switchedOn(PolicyKey.GPU).isPresent()) {
              builder.grantIfSafe(builder.resolve(word), FileRule.Effect.READ, driver);
            }
          }
          case "containers" -> {
            Setting key = layers.switchedOn(PolicyKey.CONTAINERS).orElse(null);
            if (key != null) { // as a profile's grant, so that it holds in a hidden folder
              RuleSource rule =
                  new RuleSource(key.rule().text(), SettingSource.PROFILE, key.rule().source());
              builder.grantIfSafe(builder.resolve(word), FileRule.Effect.READ, rule);
            }
          }
          case "keys" -> places(builder, word).forEach(keyFolders::hide);
          case "plain" -> keyFolders.exempt(word);
          case "credential" ->
              places(builder, word).forEach(resolved -> builder.deny(resolved, CREDENTIAL));
          case "startup" ->
              places(builder, word).forEach(resolved -> builder.protect(resolved, settings));
          case "linked" -> homeLinks.protect(word);
          case "loader" ->
              builder.protect(
                  FilePath.of(word), RuleSource.mandatory("what Berm itself runs on is read-only"));
          case "settings" -> {
            for (FilePath root : roots) {
              builder.patterns.add(settingsAnywhereIn(root, word), byName);
            }
            for (FilePath folder : unsearched) {
              builder.patterns.add(settingsIn(folder, word), byName);
            }
          }
          case "worktrees" -> addEverywhere(builder.patterns.exemptFolders, roots, word);
          case "state" -> addEverywhere(builder.patterns.exemptFiles, roots, word);
          case "generated" -> addEverywhere(builder.patterns.generated, roots, word);
          default -> throw new IllegalStateException(row.word(0));
        }
      }
    }
    keyFolders.hideTargets();
    List<FilePath> work = new ArrayList<>(List.of(builder.project.root()));
    for (FilePath grant : builder.usersPaths(FileRule.Effect.WRITE)) {
      if (!builder.host.home().within(grant)) {
        work.add(grant);
      }
    }
    for (FilePath folder : builder.host.searchPath()) {
      // A PATH folder in the project or a grant, such as .venv/bin, stays writable.
      if (builder.isInWritableGrant(folder)
          && !folder.withinAny(work)
          && !builder.project.root().within(folder)) {
        builder.protect(
            ResolvedPath.of(folder), RuleSource.builtIn("programs on your PATH are read-only"));
      }
    }
    for (FilePath file : layers.files()) {
      builder.protect(file, RuleSource.builtIn("policy files are read-only"));
    }
    protectBerm(builder, launchers);
    WorkTreeRules.add(builder);
  }

  /** The project, and the folders that the user made writable. */
  static List<FilePath> workRoots(FileRulesBuilder builder) {
    List<FilePath> roots = new ArrayList<>(List.of(builder.project.root()));
    for (FilePath grant : builder.usersPaths(FileRule.Effect.WRITE)) {
      if (!grant.withinAny(roots)) {
        roots.add(grant);
      }
    }
    return roots;
  }

  static Glob anywhereIn(FilePath root, String pattern) {
    return new Glob(root, "**/" + pattern, SKIPPED, false);
  }

  /** The user's own read and write grants, and the home folder if one contains it. */
  static List<FilePath> grantTops(FileRulesBuilder builder) {
    List<FilePath> grants = builder.usersPaths(FileRule.Effect.READ);
    grants.addAll(builder.usersPaths(FileRule.Effect.WRITE));
    if (builder.host.home().withinAny(grants)) {
      grants.add(builder.host.home());
    }
    return grants;
  }

  /** Ignores case, because the file system may: an editor would then read .VSCODE. */
  static Glob settingsIn(FilePath root, String pattern) {
    return new Glob(root, pattern, SKIPPED, true);
  }

  /**
   * The name must be in lower case. Each start makes many, so one without a slash skips parsing.
   */
  static Glob settingsAnywhereIn(FilePath root, String name) {
    return name.indexOf('/') < 0
        ? new Glob(root, List.of("**", name), SKIPPED, true)
        : settingsIn(root, "**/".concat(name));
  }

  private static void addEverywhere(List<Glob> globs, List<FilePath> roots, String name) {
    for (FilePath root : roots) {
      globs.add(anywhereIn(root, name));
    }
  }

  /** Agents read settings from the start folder and its parents, even inside node_modules. */
  private static List<FilePath> unsearchedStartFolders(FileRulesBuilder builder) {
    FilePath project = builder.project.root();
    List<FilePath> folders = new ArrayList<>();
    for (FilePath folder = builder.host.folder();
        folder.within(project) && !folder.equals(project);
        folder = folder.parent()) {
      if (!anywhereIn(project, "*").mayMatchBeneath(folder)) {
        folders.add(folder);
      }
    }
    return folders;
  }

  /** A path, or the entries of /etc that a wildcard in its last name matches. */
  private static List<ResolvedPath> expand(
      FileRulesBuilder builder, String word, List<NoFollowFiles.Entry> etc) {
    if (!Glob.isPattern(word)) {
      return List.of(builder.resolve(word));
    }
    FilePath pattern = FilePath.of(word);
    String start = pattern.name().substring(0, Glob.firstWildcard(pattern.name()));
    List<ResolvedPath> found = new ArrayList<>();
    for (NoFollowFiles.Entry entry : etc) {
      if (entry.name().startsWith(start)) {
        found.add(ResolvedPath.of(pattern.parent(), entry.name()));
      }
    }
    return found;
  }

  /** A path in its usual place, and where a variable of the user's has moved it. */
  static List<ResolvedPath> places(FileRulesBuilder builder, String word) {
    if (word.startsWith("$")) {
      int slash = (word + "/").indexOf('/');
      String value = builder.host.variables().getOrDefault(word.substring(1, slash), "");
      return value.startsWith("/")
          ? List.of(builder.resolve(value + word.substring(slash)))
          : List.of();
    }
    List<ResolvedPath> places = new ArrayList<>(List.of(builder.resolve(word)));
    if (word.startsWith("~/.config/")) {
      places.addAll(places(builder, "$XDG_CONFIG_HOME" + word.substring("~/.config".length())));
    }
    return places;
  }

  private static void protectBerm(FileRulesBuilder builder, List<FilePath> launchers) {
    HostEnvironment host = builder.host;
    FileRule data =
        new FileRule(
            FileRule.Effect.HIDE,
            RuleSource.mandatory("Berm's own settings and records are out of reach"));
    List<FilePath> folders =
        new ArrayList<>(List.of(host.configFolder(), host.stateFolder(), host.cacheFolder()));
    // The usual places too: the next run may not have the XDG variables that this one has.
    Stream.of(".config", ".local/state", ".cache")
        .forEach(usual -> folders.add(host.home().resolve(usual).child("berm")));
    for (FilePath folder : new LinkedHashSet<>(folders)) {
      ResolvedPath resolved = ResolvedPath.of(folder);
      builder.deny(resolved, data);
      if (builder.isInWritableGrant(resolved.real())) {
        builder.pendingWrites.add(() -> makeMountPoint(resolved.real()));
      }
    }
    RuleSource program = RuleSource.mandatory("Berm's own program is read-only");
    builder.protect(host.configFolder().child("config.toml"), program);
    host.program().forEach(path -> builder.protect(path, program));
    launchers.forEach(path -> builder.protect(path, program));
  }

  /** A mount can only cover a folder that exists. */
  private static void makeMountPoint(FilePath folder) {
    try {
      NoFollowFiles.makeFolders(folder);
    } catch (IOException e) {
      throw new BermException("make " + folder, e, "make that folder, or grant less");
    }
  }
}
