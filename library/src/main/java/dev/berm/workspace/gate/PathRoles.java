package dev.berm.workspace.gate;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.RuleSource;
import dev.berm.git.filter.GitPath;
import dev.berm.git.filter.GitTargets;
import dev.berm.policy.files.FilePolicy;
import dev.berm.policy.files.SecretFiles;
import dev.berm.workspace.hidden.HiddenFiles;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Tells each path's {@link PathRole}, from the rules and from the repositories as they are now. */
record PathRoles(HiddenFiles hidden, KnownRepositories repositories) {

  FilePolicy files() {
    return repositories.files();
  }

  FileRules rules() {
    return files().rules();
  }

  Optional<GitPath> git(FilePath path) {
    return GitPath.of(path, files().git().folders(), GitPath::hasHead);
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

  /** Whether a path is host-run or protected by the user. No folder counts as having a HEAD. */
  boolean isProtected(FilePath path) {
    return of(path, false, _ -> false) == PathRole.HOST_RUN || protection(path).isPresent();
  }

  /** Like {@link #refusal}, but ignores the rules that hide. */
  Optional<RuleSource> protection(FilePath path) {
    FileRule effective = rules().effectiveRule(path);
    if (effective.effect() == FileRule.Effect.PROTECT && !effective.isDefaultProtection()) {
      return Optional.of(effective.rule());
    }
    if (effective.isDefaultProtection()
        && (path.name().equals("HEAD") || path.name().equals("index"))
        && files().git().folders().contains(path.parent())
        && !path.parent().parent().name().equals("worktrees")) {
      return Optional.of(effective.rule()); // the main checkout's, in a run in a linked work tree
    }
    return files().pinnedLinks().contains(path)
        ? strictRuleWithin(ResolvedPath.real(path))
        : Optional.empty();
  }

  /** A rule that hides or protects something in a folder. A link to that folder must not change. */
  private Optional<RuleSource> strictRuleWithin(FilePath folder) {
    return rulePathsWithin(folder)
        .filter(path -> !rules().effectiveRule(path).isGrant())
        .flatMap(path -> rules().denialsOver(path).stream())
        .filter(denial -> !denial.isDefaultProtection() && !SecretFiles.isSecretFileRule(denial))
        .map(FileRule::rule)
        .findFirst();
  }

  /** The existing paths in a folder that some rule names. */
  Stream<FilePath> rulePathsWithin(FilePath folder) {
    return rules().paths().tailSet(folder, true).stream()
        .takeWhile(path -> path.within(folder))
        .filter(Stat::exists);
  }

  /** The role, ignoring refusals. {@code hasHead} tells which folders have a HEAD. */
  PathRole of(FilePath path, boolean link, Predicate<FilePath> hasHead) {
    FileRule effective = rules().effectiveRule(path);
    if (effective.effect() == FileRule.Effect.WRITE && !rules().denialsOver(path).isEmpty()) {
      return PathRole.ORDINARY; // the user has lifted a default
    }
    if (GitPath.isNamedGit(path)) {
      return PathRole.POINTER;
    }
    PathRole inGit =
        GitPath.of(path, files().git().folders(), hasHead)
            .map(git -> inGit(git, link))
            .orElse(PathRole.ORDINARY);
    if (inGit.isStaged() || (inGit == PathRole.GIT_DATA && isLinkedTreesOwn(path))) {
      return inGit;
    }
    boolean redirects =
        link
            && (files().pinnedLinks().contains(path)
                || rules().leadsToDenial(path)
                || repositories.wouldRedirect(path));
    if (effective.isDefaultProtection() || redirects || repositories.executes(path)) {
      return PathRole.HOST_RUN;
    }
    return repositories.remotes.isAt(path) ? PathRole.POINTER : inGit;
  }

  /** Whether a .git file with this text leads to a folder that the gate filters. */
  boolean isPlainPointer(FilePath path, String text) {
    return GitTargets.isPlainPointer(
        path, text, files().git().folders(), git -> rules().isInWritableGrant(git.parent()));
  }

  /**
   * Without a gate, rules protect these files. With one, {@link KnownRepositories#isForeign} does.
   */
  private static boolean isLinkedTreesOwn(FilePath path) {
    return Set.of("gitdir", "HEAD", "index").contains(path.name())
        && path.parent().parent().name().equals("worktrees");
  }

  private PathRole inGit(GitPath git, boolean link) {
    if (link && !git.isSymlinkProbe()) {
      return PathRole.HOST_RUN;
    }
    return switch (git.verdict(repositories::isNew)) {
      case DATA -> PathRole.GIT_DATA;
      case LOOSE_OBJECT -> PathRole.LOOSE_OBJECT;
      case PACK_INDEX -> PathRole.PACK_INDEX;
      case CONFIG -> PathRole.CONFIG;
      case BY_CONTENT -> PathRole.INSTRUCTIONS;
      case CONSENT -> PathRole.HOST_RUN;
    };
  }
}
