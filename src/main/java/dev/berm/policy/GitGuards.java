package dev.berm.policy;

import dev.berm.git.GitConfig;
import dev.berm.git.Repository;
import dev.berm.host.Trail;
import dev.berm.settings.Rule;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Printable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Keeps the sandbox from choosing what the host's git runs. */
final class GitGuards {
  private static final Rule RULE = Rule.builtIn("git's hooks and config are read-only");

  private GitGuards() {}

  /** A linked work tree or a submodule keeps its commits in a folder outside the project. */
  static void grantLinkedFolder(FileDraft draft) {
    Optional<Repository> found = Repository.at(draft.project.root());
    if (found.isEmpty() || draft.isInWritableGrant(found.get().commonFolder())) {
      return;
    }
    Repository repository = found.get();
    FilePath common = repository.commonFolder();
    if (draft.isInWritableGrant(repository.gitFolder()) || !repository.isAcknowledged(draft.host)) {
      draft.warnings.add(
          "git keeps this project in "
              + common
              + ", which is not granted; to use git, pass --write "
              + Printable.shellWord(common.toString()));
      return;
    }
    draft.add(
        common,
        new FileRule(FileRule.Effect.WRITE, Rule.builtIn("the project's git folder is writable")));
    if (!common.equals(repository.gitFolder())) {
      Rule other = Rule.builtIn("the main checkout is not this project");
      draft.protect(common.child("HEAD"), other);
      draft.protect(common.child("index"), other);
    }
  }

  static List<Repository> add(FileDraft draft, Set<FilePath> workTrees) {
    GitConfig global = GitConfig.global(draft.host, _ -> true);
    global.files().forEach(file -> draft.guard(Trail.of(file), RULE, false));
    List<Repository> repositories = new ArrayList<>();
    for (FilePath workTree : workTrees) {
      Trail pointer = Trail.of(workTree, ".git");
      pointer.links().forEach(link -> draft.pinnedLinks.add(link.path()));
      if (Stat.is(pointer.real(), Stat.Kind.FILE)) {
        draft.protect(pointer.real(), RULE);
      }
      Optional<Repository> repository = Repository.at(workTree);
      if (repository.isPresent()) {
        repositories.add(repository.get());
        guard(draft, repository.get(), global);
      }
    }
    return repositories;
  }

  private static void guard(FileDraft draft, Repository repository, GitConfig global) {
    for (FilePath folder : repository.gitFolders(draft::close)) {
      // A commondir file makes git take its config and hooks from wherever that file says.
      for (String name : List.of("config", "config.worktree", "commondir")) {
        draft.guard(Trail.of(folder, name), RULE, true);
      }
      if (Stat.exists(folder.child("commondir"))) {
        draft.protect(folder.child("gitdir"), RULE);
      }
      guardHooks(draft, Trail.of(folder, "hooks"));
    }
    GitConfig config = repository.config(draft.host);
    config.files().forEach(file -> draft.guard(Trail.of(file), RULE, true));
    // Every value, since which one holds can depend on the branch that the sandbox checks out.
    Stream.concat(global.all("core.hookspath").stream(), config.all("core.hookspath").stream())
        .map(path -> Trail.of(repository.workTree(), config.expand(path)))
        .filter(hooks -> !hooks.real().equals(repository.workTree()))
        .forEach(hooks -> guardHooks(draft, hooks));
  }

  private static void guardHooks(FileDraft draft, Trail hooks) {
    draft.guard(hooks, RULE, true);
    for (ExactFiles.Entry entry : ExactFiles.listIfPossible(hooks.real())) {
      if (entry.kind() == Stat.Kind.LINK) {
        draft.guard(Trail.of(hooks.real(), entry.name()), RULE, true);
      }
    }
  }

  /** Hiding a file does not hide the copy in git's objects. */
  static void warnOfTrackedSecrets(FileDraft draft, List<Repository> repositories) {
    for (Repository repository : repositories) {
      FilePath top = repository.workTree();
      Set<String> names = new TreeSet<>();
      draft.named.forEach((path, rules) -> {
        if (path.within(top)
            && rules.stream().anyMatch(rule -> rule.isUsers() && rule.hides())
            && Stat.exists(path)) {
          names.add(path.relativeTo(top) + (Stat.is(path, Stat.Kind.FOLDER) ? "/" : ""));
        }
      });
      if (!names.isEmpty() && draft.rules().mayRead(repository.commonFolder()).allowed()) {
        List<String> tracked = names.stream().filter(repository.index(names)::tracks).toList();
        if (!tracked.isEmpty()) {
          draft.warnings.add(
              tracked.getFirst()
                  + (tracked.size() > 1 ? " and " + (tracked.size() - 1) + " more are" : " is")
                  + " hidden but tracked, so git can still show the committed content; to prevent that, also pass --hide .git");
        }
      }
    }
  }
}
