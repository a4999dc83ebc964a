package dev.berm.gate;

import dev.berm.changes.NewRepositories;
import dev.berm.git.GitFile;
import dev.berm.git.GitObjects;
import dev.berm.git.PackIndex;
import dev.berm.hidden.HiddenFiles;
import dev.berm.host.Trail;
import dev.berm.policy.FileRule;
import dev.berm.policy.FileRules;
import dev.berm.policy.FileView;
import dev.berm.policy.SecretFiles;
import dev.berm.settings.Rule;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Tells each path's {@link Role}, from the rules and from the repositories as they are now. */
final class Roles {
  private final FileView files;
  private final FileRules rules;
  private final HiddenFiles hidden;
  private final Repositories repositories;

  Roles(FileView files, HiddenFiles hidden, Repositories repositories) {
    this.files = files;
    this.rules = files.rules();
    this.hidden = hidden;
    this.repositories = repositories;
  }

  Optional<GitPath> git(FilePath path) {
    return GitPath.of(path, files.git().folders(), GitPath::hasHead);
  }

  Role of(FilePath path, boolean link) {
    return refusal(path).isPresent() ? Role.REFUSED : of(path, link, GitPath::hasHead);
  }

  /** The rule by which nothing may happen to a path. */
  Optional<Rule> refusal(FilePath path) {
    return hidden.hiding(path).or(() -> protection(path));
  }

  boolean isHidden(FilePath path) {
    return hidden.hiding(path).isPresent();
  }

  /** The same, but for the rules that hide. */
  Optional<Rule> protection(FilePath path) {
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
        ? strictRuleWithin(Trail.real(path))
        : Optional.empty();
  }

  /** A rule that hides or seals something in a folder, which a link to it must keep leading to. */
  private Optional<Rule> strictRuleWithin(FilePath folder) {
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
  Role of(FilePath path, boolean link, Predicate<FilePath> hasHead) {
    FileRule ruling = rules.ruling(path);
    if (ruling.effect() == FileRule.Effect.WRITE && !rules.denialsOver(path).isEmpty()) {
      return Role.ORDINARY; // the user has lifted a default
    }
    if (GitPath.isNamedGit(path)) {
      return Role.POINTER;
    }
    Role inGit =
        GitPath.of(path, files.git().folders(), hasHead)
            .map(git -> inGit(path, git, link))
            .orElse(Role.ORDINARY);
    if (inGit.isStaged() || (inGit == Role.GIT_DATA && isLinkedTreesOwn(path))) {
      return inGit;
    }
    boolean redirects =
        link
            && (files.pinnedLinks().contains(path)
                || rules.leadsToDenial(path)
                || repositories.isOnTheWay(path));
    if (ruling.isDefaultProtection() || redirects || repositories.obeys(path)) {
      return Role.HOST_RUN;
    }
    return repositories.remotes().isAt(path) ? Role.POINTER : inGit;
  }

  /** Whether a .git file with this text leads to a folder whose content is judged. */
  boolean isPlainPointer(FilePath path, String text) {
    return NewRepositories.isPlainPointer(
        path, text, files.git().folders(), git -> rules.isInWritableGrant(git.parent()));
  }

  /** Rules protect these where there is no gate. {@link Repositories#isForeign} does here. */
  private static boolean isLinkedTreesOwn(FilePath path) {
    return Set.of("gitdir", "HEAD", "index").contains(path.name())
        && path.parent().parent().name().equals("worktrees");
  }

  private Role inGit(FilePath path, GitPath git, boolean link) {
    if (link && !path.name().matches(GitFile.LINK_TRIAL)) {
      return Role.HOST_RUN;
    }
    return switch (git.kind()) {
      case HOOK -> Role.HOST_RUN;
      case CONFIG -> Role.CONFIG;
      case COMMONDIR -> git.certain() ? Role.INSTRUCTIONS : Role.HOST_RUN;
      case TODO -> Role.INSTRUCTIONS;
      case OBJECT -> ofObject(path);
      case OTHER -> GitFile.dependsOnContent(git.names()) ? Role.INSTRUCTIONS : Role.GIT_DATA;
      case INDEX, SCRATCH -> Role.GIT_DATA;
    };
  }

  /** Git would copy an alternate's objects in when it packs, and they would pass for the user's. */
  private Role ofObject(FilePath path) {
    FilePath objects = path.parent().parent();
    String folder = path.parent().name();
    if (!objects.name().equalsIgnoreCase("objects")) {
      // The layers of an incremental multi-pack index list objects too.
      return path.name().endsWith(".midx") ? Role.HOST_RUN : Role.GIT_DATA;
    }
    if (folder.equalsIgnoreCase("info") && path.name().equalsIgnoreCase("alternates")) {
      return repositories.isNew(objects.parent()) ? Role.GIT_DATA : Role.HOST_RUN;
    }
    if (folder.equalsIgnoreCase("pack")) {
      return PackIndex.isIndex(path.name()) ? Role.PACK_INDEX : Role.GIT_DATA;
    }
    return folder.length() == 2 && GitObjects.isId(objectId(path))
        ? Role.LOOSE_OBJECT
        : Role.GIT_DATA;
  }

  static String objectId(FilePath loose) {
    return (loose.parent().name() + loose.name()).toLowerCase(Locale.ROOT);
  }
}
