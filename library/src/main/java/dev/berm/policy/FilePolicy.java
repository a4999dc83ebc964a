package dev.berm.policy;

import dev.berm.config.MergedSettings;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Capabilities;
import dev.berm.core.plan.OverlayRoots;
import dev.berm.core.plan.WriteControl;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.git.GitLocations;
import dev.berm.git.format.Repository;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;

/**
 * The file rules, fitted to what is on the disk at launch.
 *
 * @param links symbolic links on the way to grants, with their text
 * @param pinnedLinks symbolic links on the way to denied paths, which must not be replaced
 * @param warnings what the user should know about this launch
 */
public record FilePolicy(
    FileRules rules,
    HiddenPaths hidden,
    Map<FilePath, String> links,
    Set<FilePath> pinnedLinks,
    OverlayRoots overlayRoots,
    GitLocations git,
    List<String> warnings,
    Queue<Runnable> pendingWrites) {

  private static final FileRule PROJECT =
      new FileRule(FileRule.Effect.WRITE, RuleSource.builtIn("the project is writable"));

  static FilePolicy of(
      HostEnvironment host,
      Project project,
      MergedSettings settings,
      List<Secret> secrets,
      Capabilities backend) {
    boolean maskSockets = backend.needsSocketsMasked();
    FileRulesBuilder draft = new FileRulesBuilder(host, project);
    if (!project.isHosted()) {
      draft.add(project.root(), PROJECT);
    }
    ConfiguredFileRules configured = new ConfiguredFileRules(draft, settings, backend.sharesShm());
    configured.addAll();
    GitProtectionRules.grantLinkedFolder(draft);
    DefaultFileRules.add(draft, settings, backend.programs());
    CredentialFileRules.add(draft, settings, secrets);
    if (!project.isHosted()) {
      PathToolGrants.add(draft);
    }
    SecretLocations places = new SecretLocations(draft);
    WorkspaceScan scan = WorkspaceScan.of(draft, places, maskSockets);
    GitLocations git = GitProtectionRules.add(draft, scan);
    List<Repository> repositories = git.repositories();
    SecretFiles secretFiles = SecretFiles.hide(draft, places, scan.secretFiles());
    GitProtectionRules.warnOfTrackedSecrets(draft, repositories);
    draft.hideUnreadableParents();
    configured.requireEffect();
    List<FilePath> direct = configured.direct();
    FileRules rules = draft.rules();
    return new FilePolicy(
        rules,
        new HiddenPaths(draft, rules, secretFiles, maskSockets),
        Collections.unmodifiableMap(draft.links),
        Collections.unmodifiableSet(draft.pinnedLinks),
        overlayRoots(draft, settings, direct, backend.writeControl()),
        git,
        List.copyOf(draft.warnings),
        draft.pendingWrites);
  }

  /**
   * Saves what the scan learned, and makes the files that mounts need. A second call does nothing.
   */
  public void prepareForRun() {
    for (Runnable write; (write = pendingWrites.poll()) != null; ) {
      write.run();
    }
  }

  /** Whether what the sandbox writes at a path goes to a layer. */
  public boolean holds(FilePath path) {
    return overlayRoots.holds(path);
  }

  /** The project and the writable grants, which are known before the disk is searched. */
  public static List<FilePath> writableGrants(
      HostEnvironment host, Project project, MergedSettings settings) {
    FileRulesBuilder draft = new FileRulesBuilder(host, project);
    draft.add(project.root(), PROJECT);
    new ConfiguredFileRules(draft, settings, true).addWriteGrants();
    return draft.writableGrants();
  }

  private static OverlayRoots overlayRoots(
      FileRulesBuilder draft, MergedSettings settings, List<FilePath> named, WriteControl control) {
    boolean review = settings.review().isPresent();
    List<FilePath> roots =
        new ArrayList<>(
            review || control == WriteControl.LAYER ? draft.writableGrants() : List.of());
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
    found.keySet().removeIf(file -> !SecretFiles.isRule(rules.effectiveRule(file)));
    return found;
  }
}
