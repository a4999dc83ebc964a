package dev.berm.policy.plan;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.SettingSource;
import dev.berm.git.GitLocations;
import dev.berm.git.filter.CredentialFilter;
import dev.berm.git.format.ConfigEntry;
import dev.berm.git.format.GitConfig;
import dev.berm.git.format.Repository;
import dev.berm.git.provenance.OwnRemote;
import dev.berm.git.provenance.OwnRemotes;
import dev.berm.policy.EffectivePolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Git's system-wide files inside: the user's settings, and the hidden files that git must ignore.
 */
public final class GitFiles {

  public static final FilePath IGNORE = FilePath.of("/etc/gitignore");
  public static final FilePath ATTRIBUTES = FilePath.of("/etc/gitattributes-user");

  private static final String IGNORE_KEY = "core.excludesfile";
  private static final String ATTRIBUTES_KEY = "core.attributesfile";

  /**
   * The clean filter that gives git the staged content of a masked file. Attributes apply to every
   * work tree and clone, so a writable or non-empty file passes through unchanged. During "git mv"
   * the index lacks the new path, so the attribute berm-blob names the content.
   */
  private static final String CLEAN =
      "if test ! -w %f && test -f %f && test -z \"$(tr -d '\\000\\n' <%f | head -c 1)\"; then git cat-file blob :./%f 2>/dev/null || git cat-file blob \"$(git check-attr berm-blob -- %f | sed 's/.* //')\"; else cat; fi";

  private final HostEnvironment host;
  private final FileRules rules;
  private final String hiddenNames;
  private final List<Mount> files = new ArrayList<>();
  private final Map<String, String> variables = new HashMap<>();

  public GitFiles(HostEnvironment host, Project project, EffectivePolicy policy) {
    this.host = host;
    this.rules = policy.files().rules();
    this.hiddenNames = hiddenNames(project.root(), rules);
    GitSettings settings =
        new GitSettings(host, policy.network().configured().sshAgent().isPresent(), this::withCopy);
    List<ConfigEntry> config = defaults(policy);
    List<ConfigEntry> users = settings.ofFiles();
    List<ConfigEntry> topmost = settings.ofVariables();
    List<ConfigEntry> sometimes = new ArrayList<>(settings.conditional());
    for (Repository repository : policy.files().git().repositories()) {
      sometimes.addAll(repository.config(host).entries());
    }
    List<ConfigEntry> all = new ArrayList<>(users);
    all.addAll(topmost);
    all.addAll(sometimes);
    config.addAll(requiredFilters(all));
    config.addAll(SigningStubs.settings(policy.network(), all));
    files.addAll(SigningStubs.mounts(policy.network()));
    config.addAll(users);
    config.addAll(overrides());
    if (policy.push().isPresent()) {
      config.addAll(remoteHelper(policy.push().get().remotes()));
    }
    files.addAll(settings.includes());
    files.add(GitSettings.mount(GitLocations.SYSTEM_CONFIG, config));
    // For a git that is installed under another prefix.
    variables.put("GIT_CONFIG_SYSTEM", GitLocations.SYSTEM_CONFIG.toString());
    if (!policy.variables().containsKey("GIT_CONFIG_COUNT")) {
      topmost.addAll(0, copiesOverOriginals(users, sometimes));
      pass(topmost);
    }
  }

  public List<Mount> mounts() {
    return files;
  }

  public Map<String, String> variables() {
    return variables;
  }

  /** Berm's settings that the user's may replace. */
  private List<ConfigEntry> defaults(EffectivePolicy policy) {
    List<ConfigEntry> config = new ArrayList<>();
    FilePath folder = GitConfig.usersFolder(host);
    config.add(copy(IGNORE_KEY, IGNORE, textOf(folder.child("ignore"))));
    String attributes = textOf(folder.child("attributes"));
    if (!attributes.isEmpty() || policy.files().hidden().mayIncludeTrackedFiles()) {
      config.add(copy(ATTRIBUTES_KEY, ATTRIBUTES, attributes));
      addRequiredFilter(config, "berm-hidden", CLEAN);
    }
    return config;
  }

  private static List<ConfigEntry> overrides() {
    List<ConfigEntry> config = new ArrayList<>();
    // What git leaves running in the background would end with the run, and never finish.
    config.add(new ConfigEntry("gc.autodetach", "false"));
    config.add(new ConfigEntry("maintenance.autodetach", "false"));
    for (String scheme : List.of("https://", "http://")) {
      for (String placeholder : CredentialFilter.DUMMY_LOGINS) {
        config.add(new ConfigEntry("url." + scheme + ".insteadof", scheme + placeholder));
      }
    }
    return config;
  }

  /**
   * Sends the user's own remotes through Berm's remote helper, in their repository alone. Unlike
   * insteadOf, remote.*.vcs leaves the addresses that git shows, and that gh reads, as they are.
   * The helper is an alias, since a login shell resets PATH.
   */
  private List<ConfigEntry> remoteHelper(OwnRemotes remotes) {
    List<ConfigEntry> entries = new ArrayList<>();
    entries.add(new ConfigEntry("alias.remote-berm", "!\"$BERM_REQUEST\" git-remote"));
    entries.add(new ConfigEntry("protocol.berm.allow", "always"));
    for (OwnRemote remote : remotes.own()) {
      entries.add(new ConfigEntry("remote." + remote.name() + ".vcs", "berm"));
    }
    String path = GitLocations.SYSTEM_CONFIG + "-remotes";
    files.add(GitSettings.mount(FilePath.of(path), entries));
    String folder = "includeif.gitdir:" + GitSettings.literal(remotes.repository().commonFolder());
    return List.of(
        new ConfigEntry(folder + ".path", path),
        new ConfigEntry(folder + "/worktrees/*.path", path));
  }

  /**
   * Git commits the plain file when a filter fails that is not required, as one may for lack of a
   * key or a program. A required one must work in both directions, hence the defaults.
   */
  private static List<ConfigEntry> requiredFilters(List<ConfigEntry> users) {
    Map<String, Boolean> required = new TreeMap<>();
    for (ConfigEntry entry : users) {
      if (entry.section().equals("filter") && !entry.subsection().isEmpty()) {
        required.merge(
            entry.subsection(),
            entry.name().equals("required") && isTrue(entry.value()),
            Boolean::logicalOr);
      }
    }
    List<ConfigEntry> config = new ArrayList<>();
    required.forEach((name, already) -> {
      if (!already) {
        addRequiredFilter(config, name, "cat");
      }
    });
    return config;
  }

  private static void addRequiredFilter(List<ConfigEntry> config, String name, String clean) {
    config.add(new ConfigEntry("filter." + name + ".clean", clean));
    config.add(new ConfigEntry("filter." + name + ".smudge", "cat"));
    config.add(new ConfigEntry("filter." + name + ".required", "true"));
  }

  static boolean isTrue(String value) {
    return !Set.of("false", "no", "off", "0", "").contains(value.toLowerCase(Locale.ROOT));
  }

  /** A relative path leads to another file in each work tree, and so is left to git. */
  private ConfigEntry withCopy(ConfigEntry entry) {
    boolean ignores = entry.key().equals(IGNORE_KEY);
    String path = GitConfig.expand(host, entry.value());
    if ((!ignores && !entry.key().equals(ATTRIBUTES_KEY))
        || !(path.startsWith("/") || path.isEmpty())) {
      return entry;
    }
    FilePath copy = FilePath.of((ignores ? IGNORE : ATTRIBUTES) + "-" + files.size());
    return copy(entry.key(), copy, path.isEmpty() ? "" : textOf(FilePath.of(path)));
  }

  private ConfigEntry copy(String key, FilePath path, String text) {
    files.add(
        key.equals(IGNORE_KEY)
            ? SystemFiles.generated(path, text + "\n" + hiddenNames, "git overlooks hidden files")
            : SystemFiles.generated(path, text + "\n", "your git attributes are copied in"));
    return new ConfigEntry(key, path.toString());
  }

  /** A sandbox that can write the path, or once could, may have made it a link to a secret. */
  private String textOf(FilePath file) {
    ResolvedPath resolved = ResolvedPath.of(file);
    boolean isSecret =
        rules.denialsOver(resolved.real()).stream()
            .anyMatch(rule ->
                rule.hides()
                    && (rule.rule().layer() == SettingSource.BUILT_IN
                        || rule.rule().layer() == SettingSource.MANDATORY));
    boolean redirected =
        (isSecret || rules.mayRedirect(resolved)) && !rules.mayRead(resolved.real()).allowed();
    return redirected ? "" : OsText.ofFile(file).replace("\0", "");
  }

  /**
   * Where the user's own config is granted, git reads it after the copy, and would lose Berm's
   * lines for hidden files. A variable brings them back, unless it would outrank another choice of
   * file.
   */
  private List<ConfigEntry> copiesOverOriginals(
      List<ConfigEntry> users, List<ConfigEntry> sometimes) {
    Map<String, ConfigEntry> last = new TreeMap<>();
    for (ConfigEntry entry : users) {
      if (entry.key().equals(IGNORE_KEY) || entry.key().equals(ATTRIBUTES_KEY)) {
        last.put(entry.key(), entry);
      }
    }
    sometimes.forEach(entry -> last.remove(entry.key()));
    boolean granted =
        !last.isEmpty()
            && Stream.of(".gitconfig", ".config/git/config")
                .map(name -> ResolvedPath.of(host.home(), name).real())
                .anyMatch(file -> Stat.exists(file) && rules.mayRead(file).allowed());
    return granted ? List.copyOf(last.values()) : List.of();
  }

  private void pass(List<ConfigEntry> entries) {
    for (int i = 0; i < entries.size(); i++) {
      variables.put("GIT_CONFIG_KEY_" + i, entries.get(i).key());
      variables.put("GIT_CONFIG_VALUE_" + i, entries.get(i).value());
      variables.put("GIT_CONFIG_COUNT", Integer.toString(i + 1));
    }
  }

  /** {@link #IGNORE} or {@link #ATTRIBUTES}, and the copies that replace it by a user's setting. */
  public static List<FilePath> versions(Plan plan, FilePath file) {
    return plan.mounts().stream()
        .filter(mount ->
            mount.kind() == Mount.Kind.GENERATED
                && mount.path().toString().startsWith(file.toString()))
        .map(Mount::path)
        .toList();
  }

  /** The line of {@link #IGNORE} for a path, or none outside work trees. */
  public static String exclusion(FilePath path, FilePath root, FileRules rules) {
    return workTreeOf(path, root, rules).map(top -> pattern(path, top) + "\n").orElse("");
  }

  /** The line of {@link #ATTRIBUTES} for a masked file. A space would end the pattern. */
  public static String attribute(FilePath file, FilePath workTree, String blob) {
    return pattern(file, workTree).replace("\\ ", "[[:space:]]")
        + " filter=berm-hidden berm-blob="
        + blob
        + "\n";
  }

  /** Without these lines, "git add -A" would fail on a hidden file or commit an empty one. */
  private static String hiddenNames(FilePath root, FileRules rules) {
    StringBuilder lines = new StringBuilder();
    for (FilePath path : rules.pathsInGrants()) {
      if (rules.effectiveRule(path).hides() && Stat.exists(path)) {
        lines.append(exclusion(path, root, rules));
      }
    }
    return lines.toString();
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
