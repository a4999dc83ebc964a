package dev.berm.policy;

import dev.berm.git.Repository;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.settings.Layers;
import dev.berm.settings.Rule;
import dev.berm.text.FilePath;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The file rules, fitted to what is on the disk at launch.
 *
 * @param links symbolic links on the way to grants, with their text
 * @param pinnedLinks symbolic links on the way to denied paths, which must not be replaced
 * @param warnings what the user should know about this launch
 */
public record FileView(
    FileRules rules,
    HiddenPaths hidden,
    Map<FilePath, String> links,
    Set<FilePath> pinnedLinks,
    Holding holding,
    GitPlaces git,
    List<String> warnings) {

  private static final FileRule PROJECT =
      new FileRule(FileRule.Effect.WRITE, Rule.builtIn("the project is writable"));

  static FileView of(
      Host host,
      Project project,
      Layers layers,
      List<Secret> secrets,
      List<FilePath> launchers,
      boolean maskSockets,
      WriteControl control) {
    FileDraft draft = new FileDraft(host, project);
    if (!project.isHosted()) {
      draft.add(project.root(), PROJECT);
    }
    WrittenFileRules.add(draft, layers);
    GitGuards.grantLinkedFolder(draft);
    DefaultFileRules.add(draft, layers, launchers);
    KeyFileRules.add(draft, layers, secrets);
    if (!project.isHosted()) {
      Toolchains.add(draft);
    }
    SecretPlaces places = new SecretPlaces(draft);
    Survey survey = Survey.of(draft, places, maskSockets);
    GitPlaces git = GitGuards.add(draft, survey);
    List<Repository> repositories = git.repositories();
    SecretFiles secretFiles = SecretFiles.hide(draft, places, survey.secretFiles());
    GitGuards.warnOfTrackedSecrets(draft, repositories);
    draft.closeUnreachable();
    WrittenFileRules.requireEffect(draft, layers);
    List<FilePath> direct = WrittenFileRules.direct(draft, layers);
    FileRules rules = draft.rules();
    return new FileView(
        rules,
        new HiddenPaths(draft, rules, secretFiles, maskSockets),
        Collections.unmodifiableMap(draft.links),
        Collections.unmodifiableSet(draft.pinnedLinks),
        Holding.of(draft, layers, direct, control),
        git,
        List.copyOf(draft.warnings));
  }

  /** Whether what the sandbox writes at a path goes to a layer. */
  public boolean holds(FilePath path) {
    return holding.holds(path);
  }

  public List<FilePath> layered() {
    return holding.roots();
  }

  /** The project and the writable grants, which are known before the disk is searched. */
  public static List<FilePath> writableGrants(Host host, Project project, Layers layers) {
    FileDraft draft = new FileDraft(host, project);
    draft.add(project.root(), PROJECT);
    WrittenFileRules.add(draft, layers);
    return draft.writableGrants();
  }
}
