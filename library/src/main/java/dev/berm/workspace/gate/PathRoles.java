package dev.berm.workspace.gate;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.git.filter.GitPathKind;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.PackIndex;
import dev.berm.policy.FilePolicy;
import dev.berm.policy.SecretFiles;
import dev.berm.workspace.hidden.HiddenFiles;
import dev.berm.workspace.overlay.NewRepositories;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Tells each path's {@link PathRole}, from the rules and from the repositories as they are now. */
final class PathRoles {
  private final FilePolicy files;
  private final FileRules rules;
  private final HiddenFiles hidden;
  private final KnownRepositories repositories;

  PathRoles(FilePolicy files, HiddenFiles hidden, KnownRepositories repositories) {
    this.files = files;
    this.rules = files.rules();
    this.hidden = hidden;
    this.repositories = repositories;
  }

  Optional<GitPath> git(FilePath path) {
    return GitPath.of(path, files.git().folders(), GitPath::hasHead);
  }

  PathRole of(FilePath path, boolean link) {
    return refusal(path).isPresent() ? PathRole.REFUSED : of(path, link, GitPath::hasHead);
  }

  /** The rule by which nothing may happen to a path. */
  Optional<RuleSource> refusal(FilePath path) {
    return hidden.hiding(path).or(() -> protection(path));
  }

  boolean isHidden(FilePath path) {
    return hidden.hiding(path).isPresent();
  }

  /** The same, but for the rules that hide. */
  Optional<RuleSource> protection(FilePath path) {
    FileRule ruling = rules.ruling(path);
    if (ruling.effect() == FileRule.Effect.PROTECT && !ruling.isDefaultProtection()) {
      return Optional.of(ruling.rule());
    }
    if (ruling.isDefaultProtection()
        && (path.name().equals("HEAD") || path.name().equals("index"))
        && files.git().folders().contains(path.parent())
        && !path.parent().parent().name().equals("worktrees")) {
      return Optional.of(ruling.rule()); // the main checkout's, in a run in a linked work tree
    }
    return files.pinnedLinks().contains(path)
        ? strictRuleWithin(ResolvedPath.real(path))
        : Optional.empty();
  }

  /** A rule that hides or seals something in a folder, which a link to it must keep leading to. */
  private Optional<RuleSource> strictRuleWithin(FilePath folder) {
    for (FilePath path : rules.paths().tailSet(folder, true)) {
      if (!path.within(folder)) {
        break;
      }
      for (FileRule denial : Stat.exists(path) ? rules.denialsOver(path) : List.<FileRule>of()) {
        if (!denial.isDefaultProtection()
            && !SecretFiles.isRule(denial)
            && !rules.ruling(path).isGrant()) {
          return Optional.of(denial.rule());
        }
      }
    }
    return Optional.empty();
  }

  /** As if nothing were refused, and with a test of which folders have a HEAD. */
  PathRole of(FilePath path, boolean link, Predicate<FilePath> hasHead) {
    FileRule ruling = rules.ruling(path);
    if (ruling.effect() == FileRule.Effect.WRITE && !rules.denialsOver(path).isEmpty()) {
      return PathRole.ORDINARY; // the user has lifted a default
    }
    if (GitPath.isNamedGit(path)) {
      return PathRole.POINTER;
    }
    PathRole inGit =
        GitPath.of(path, files.git().folders(), hasHead)
            .map(git -> inGit(path, git, link))
            .orElse(PathRole.ORDINARY);
    if (inGit.isStaged() || (inGit == PathRole.GIT_DATA && isLinkedTreesOwn(path))) {
      return inGit;
    }
    boolean redirects =
        link
            && (files.pinnedLinks().contains(path)
                || rules.leadsToDenial(path)
                || repositories.isOnTheWay(path));
    if (ruling.isDefaultProtection() || redirects || repositories.obeys(path)) {
      return PathRole.HOST_RUN;
    }
    return repositories.remotes().isAt(path) ? PathRole.POINTER : inGit;
  }

  /** Whether a .git file with this text leads to a folder whose content is judged. */
  boolean isPlainPointer(FilePath path, String text) {
    return NewRepositories.isPlainPointer(
        path, text, files.git().folders(), git -> rules.isInWritableGrant(git.parent()));
  }

  /** Rules protect these where there is no gate. {@link KnownRepositories#isForeign} does here. */
  private static boolean isLinkedTreesOwn(FilePath path) {
    return Set.of("gitdir", "HEAD", "index").contains(path.name())
        && path.parent().parent().name().equals("worktrees");
  }

  private PathRole inGit(FilePath path, GitPath git, boolean link) {
    if (link && !path.name().matches(GitPathKind.LINK_TRIAL)) {
      return PathRole.HOST_RUN;
    }
    return switch (git.kind()) {
      case HOOK -> PathRole.HOST_RUN;
      case CONFIG -> PathRole.CONFIG;
      case COMMONDIR -> git.certain() ? PathRole.INSTRUCTIONS : PathRole.HOST_RUN;
      case TODO -> PathRole.INSTRUCTIONS;
      case OBJECT -> ofObject(path);
      case OTHER ->
          GitPathKind.dependsOnContent(git.names()) ? PathRole.INSTRUCTIONS : PathRole.GIT_DATA;
      case INDEX, SCRATCH -> PathRole.GIT_DATA;
    };
  }

  /** Git would copy an alternate's objects in when it packs, and they would pass for the user's. */
  private PathRole ofObject(FilePath path) {
    FilePath objects = path.parent().parent();
    String folder = path.parent().name();
    if (!objects.name().equalsIgnoreCase("objects")) {
      // The layers of an incremental multi-pack index list objects too.
      return path.name().endsWith(".midx") ? PathRole.HOST_RUN : PathRole.GIT_DATA;
    }
    if (folder.equalsIgnoreCase("info") && path.name().equalsIgnoreCase("alternates")) {
      return repositories.isNew(objects.parent()) ? PathRole.GIT_DATA : PathRole.HOST_RUN;
    }
    if (folder.equalsIgnoreCase("pack")) {
      return PackIndex.isIndex(path.name()) ? PathRole.PACK_INDEX : PathRole.GIT_DATA;
    }
    return folder.length() == 2 && GitObjects.isId(objectId(path))
        ? PathRole.LOOSE_OBJECT
        : PathRole.GIT_DATA;
  }

  static String objectId(FilePath loose) {
    return (loose.parent().name() + loose.name()).toLowerCase(Locale.ROOT);
  }
}
