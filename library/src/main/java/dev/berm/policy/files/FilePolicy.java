package dev.berm.policy.files;

import dev.berm.config.MergedSettings;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.OverlayRoots;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.git.GitLocations;
import dev.berm.policy.secret.Secret;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.state.Warning;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;

/**
 * The file rules, with the paths that they matched on the disk at launch. Making one writes
 * nothing; {@link #prepareForRun} does.
 *
 * @param links the symbolic links that lead to grants, with their targets
 * @param pinnedLinks the symbolic links that lead to denied paths, which must not be replaced
 */
public record FilePolicy(
    FileRules rules,
    HiddenPaths hidden,
    Map<FilePath, String> links,
    Set<FilePath> pinnedLinks,
    OverlayRoots overlayRoots,
    GitLocations git,
    UsersTools tools,
    AgentSetup setup,
    Optional<RootFolder> rootFolder,
    List<Warning> warnings,
    Queue<Runnable> pendingWrites) {

  private static final FileRule PROJECT =
      new FileRule(FileRule.Effect.WRITE, RuleSource.builtIn("the project is writable"));

  public static FilePolicy of(
      HostEnvironment host,
      Project project,
      MergedSettings settings,
      List<Secret> secrets,
      Capabilities backend) {
    return of(new FileRulesBuilder(host, project), settings, secrets, backend);
  }

  static FilePolicy of(
      FileRulesBuilder builder,
      MergedSettings settings,
      List<Secret> secrets,
      Capabilities backend) {
    Project project = builder.project;
    boolean maskSockets = backend.needsSocketsMasked();
    if (!project.isHosted()) {
      builder.add(project.root(), PROJECT);
    }
    ConfiguredFileRules configured =
        new ConfiguredFileRules(builder, settings, backend.sharesShm());
    configured.addAll();
    GitProtectionRules.grantLinkedFolder(builder);
    Optional<RootFolder> rootFolder = configured.rootFolder();
    builder.hasRootFolder = rootFolder.isPresent();
    DefaultFileRules.add(builder, settings, backend.programs());
    CredentialFileRules.add(builder, settings, secrets);
    Map<Setting, String> withheld = configured.agentsGrantsOfDeniedPaths();
    if (!withheld.isEmpty()) {
      // The default rules depend on the grants, so they are derived again without those.
      FileRulesBuilder again = new FileRulesBuilder(builder.host, project, builder.scope);
      withheld.values().forEach(again::warn);
      List<Setting> rest = new ArrayList<>(settings.all());
      rest.removeAll(withheld.keySet());
      return of(again, settings.with(rest), secrets, backend);
    }
    UsersTools.Search tools = new UsersTools.Search(builder, backend.sharesCaches());
    Set<FilePath> named = new HashSet<>();
    AgentSetup setup = AgentSetupGrants.add(builder, settings, named);
    SecretLocations locations = new SecretLocations(builder);
    WorkspaceScan scan = WorkspaceScan.of(builder, locations, maskSockets);
    GitLocations git = GitProtectionRules.add(builder, scan);
    if (!project.isHosted()) {
      SharedStores.add(builder, git.repositories());
    }
    named.addAll(scan.secretFiles);
    SecretFiles secretFiles = SecretFiles.hide(builder, locations, named);
    GitProtectionRules.warnOfTrackedSecrets(builder, git.repositories());
    builder.hideUnreadableParents();
    configured.requireEffect();
    WriteHistory.recordGrants(builder);
    List<FilePath> direct = configured.direct();
    FileRules rules = builder.rules();
    HiddenPaths hidden = new HiddenPaths(builder, rules, secretFiles, maskSockets);
    if (rootFolder.isPresent()) {
      rootFolder.get().requireNothingHidden(rules, hidden);
    }
    return new FilePolicy(
        rules,
        hidden,
        Collections.unmodifiableMap(builder.links),
        Collections.unmodifiableSet(builder.pinnedLinks),
        overlayRoots(builder, settings, direct, backend.writeControl()),
        git,
        tools.finish(rules),
        setup,
        rootFolder,
        List.copyOf(builder.warnings),
        builder.pendingWrites);
  }

  /**
   * Saves what the scan learned, and makes the files that mounts need. A second call does nothing.
   */
  public void prepareForRun() {
    for (Runnable write; (write = pendingWrites.poll()) != null; ) {
      write.run();
    }
  }

  /** Whether the sandbox's writes to a path go to an overlay. */
  public boolean isOverlaid(FilePath path) {
    return overlayRoots.contains(path);
  }

  /** The project and the write grants, which need no scan. */
  public static List<FilePath> writableGrants(
      HostEnvironment host, Project project, MergedSettings settings) {
    FileRulesBuilder builder = new FileRulesBuilder(host, project);
    builder.add(project.root(), PROJECT);
    new ConfiguredFileRules(builder, settings, true).addWriteGrants();
    return builder.writableGrants();
  }

  private static OverlayRoots overlayRoots(
      FileRulesBuilder builder,
      MergedSettings settings,
      List<FilePath> named,
      WriteControl control) {
    boolean review = settings.review().isPresent();
    List<FilePath> roots =
        new ArrayList<>(
            review || control == WriteControl.OVERLAY ? builder.writableGrants() : List.of());
    roots.removeIf(root -> root.withinAny(named));
    return new OverlayRoots(
        review,
        control,
        List.copyOf(FilePath.outermost(roots)),
        roots.isEmpty() ? List.of() : named);
  }

  /** Whether the next launch would find a repository at a path in the project. */
  public static boolean isSearched(FilePath gitFolder, FilePath project) {
    return DefaultFileRules.anywhereIn(project, ".git").matches(gitFolder);
  }

  /** For each hidden secret file that is not shown empty, the file that is mounted in its place. */
  public Map<FilePath, FilePath> substitutes() {
    Map<FilePath, FilePath> found = new HashMap<>(hidden.secretFiles().substitutes());
    found.keySet().removeIf(file -> !SecretFiles.isSecretFileRule(rules.effectiveRule(file)));
    found.putAll(setup.substitutes);
    return found;
  }
}
