package dev.berm.policy;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.RuleSource;
import dev.berm.git.GitLocations;
import dev.berm.git.filter.ExecutedPaths;
import dev.berm.git.filter.GitNames;
import dev.berm.git.filter.RemotePaths;
import dev.berm.git.format.GitConfig;
import dev.berm.git.format.GitIndex;
import dev.berm.git.format.Repository;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Keeps the sandbox from choosing what the host's git runs. */
final class GitProtectionRules {
  private static final RuleSource RULE = RuleSource.builtIn("git's hooks and config are read-only");

  private final FileRulesBuilder draft;
  private final GitConfig global;
  private final NavigableSet<FilePath> folders = new TreeSet<>();
  private final List<Repository> repositories = new ArrayList<>();
  private final Set<FilePath> workTrees = new TreeSet<>();
  private final Set<FilePath> remotes = new TreeSet<>();

  private GitProtectionRules(FileRulesBuilder draft) {
    this.draft = draft;
    this.global = GitConfig.global(draft.host, _ -> true);
  }

  /** A linked work tree or a submodule keeps its commits in a folder outside the project. */
  static void grantLinkedFolder(FileRulesBuilder draft) {
    Optional<Repository> found = Repository.at(draft.project.root());
    if (found.isEmpty() || draft.isInWritableGrant(found.get().commonFolder())) {
      return;
    }
    Repository repository = found.get();
    FilePath common = repository.commonFolder();
    if (draft.isInWritableGrant(repository.gitFolder()) || !repository.hasBackLink(draft.host)) {
      draft.warnings.add(
          "git keeps this project in "
              + common
              + ", which is not granted; to use git, pass --write "
              + TerminalEscaper.shellWord(common.toString()));
      return;
    }
    draft.add(
        common,
        new FileRule(
            FileRule.Effect.WRITE, RuleSource.builtIn("the project's git folder is writable")));
    if (!common.equals(repository.gitFolder())) {
      protectCheckout(draft, common, "the main checkout is not this project");
    }
  }

  static GitLocations add(FileRulesBuilder draft, WorkspaceScan scan) {
    GitProtectionRules guards = new GitProtectionRules(draft);
    guards.global.files().forEach(file -> guards.protect(ResolvedPath.of(file)));
    RemoteRecord known = RemoteRecord.read(draft.project);
    scan.workTrees().forEach(guards::protectWorkTree);
    known.workTrees().stream()
        .filter(top -> draft.isInWritableGrant(top) && ResolvedPath.real(top).equals(top))
        .forEach(guards::protectWorkTree);
    for (FilePath folder : scan.bareFolders()) {
      if (!guards.folders.contains(folder)) {
        guards.protectRepository(new Repository(folder, folder, folder));
      }
    }
    return guards.locations(guards.remoteNames(known.names()), scan.repositoryTops());
  }

  private Set<FilePath> remoteNames(Set<FilePath> known) {
    Set<FilePath> names = new TreeSet<>(known);
    for (Repository repository : repositories) {
      if (draft.isInWritableGrant(repository.workTree())) {
        names.addAll(RemotePaths.ofNames(draft.host, repository));
      }
    }
    if (names.size() > known.size()) {
      draft.pendingWrites.add(() -> new RemoteRecord(names, Set.of()).save(draft.project));
    }
    return names;
  }

  private GitLocations locations(Set<FilePath> remoteNames, Set<FilePath> tops) {
    Set<FilePath> allRemotes = new TreeSet<>(remotes);
    allRemotes.addAll(remoteNames);
    GitGrants grants = new GitGrants(draft, folders);
    GitCredentials credentials = new GitCredentials(draft);
    if (!draft.project.isHosted()) {
      grants.addUsers(global);
      repositories.stream()
          .filter(one -> draft.isInWritableGrant(one.workTree()))
          .forEach(grants::addOwn);
    }
    credentials.addUsers(global);
    repositories.forEach(credentials::addOwn);
    folders.forEach(credentials::addFolder);
    for (FilePath top : tops) {
      if (!workTrees.contains(top) && !folders.contains(top)) {
        credentials.addOther(Repository.at(top).orElse(new Repository(top, top, top)));
      }
    }
    return new GitLocations(
        Collections.unmodifiableNavigableSet(folders),
        List.copyOf(repositories),
        Collections.unmodifiableSet(workTrees),
        Collections.unmodifiableSet(grants.named()),
        Collections.unmodifiableSet(credentials.configs()),
        Collections.unmodifiableSet(credentials.redacted()),
        Collections.unmodifiableSet(remotes),
        Collections.unmodifiableSet(allRemotes));
  }

  private void protectWorkTree(FilePath workTree) {
    if (!workTrees.add(workTree)) {
      return;
    }
    ResolvedPath pointer = ResolvedPath.of(workTree, ".git");
    pointer.links().forEach(link -> draft.pinnedLinks.add(link.path()));
    if (Stat.is(pointer.real(), Stat.Kind.FILE)) {
      draft.protect(pointer.real(), RULE);
    }
    Optional<Repository> repository = Repository.at(workTree);
    if (repository.isPresent()) {
      repositories.add(repository.get());
      protectRepository(repository.get());
      protectSubmodules(repository.get());
    } else {
      String target = OsText.ofFile(pointer.real()).strip();
      if (target.startsWith(RemotePaths.POINTER)) { // a repository may yet appear there
        protectGitFolder(
            ResolvedPath.of(workTree, target.substring(RemotePaths.POINTER.length())).real());
      }
    }
  }

  /** "git status" enters whatever repository it finds at a gitlink, and obeys its config. */
  private void protectSubmodules(Repository repository) {
    FilePath top = repository.workTree();
    FilePath gitFolder = repository.gitFolder();
    if (!draft.isInWritableGrant(top)) {
      return;
    }
    for (String door : GitIndex.gitlinks(gitFolder.child("index"), gitFolder).orElse(Set.of())) {
      FilePath inner = top.resolve(door);
      if (door.indexOf(0) >= 0 || !inner.within(top) || inner.equals(top)) {
        continue;
      }
      if (Stat.exists(inner.child(".git")) && ResolvedPath.real(inner).equals(inner)) {
        protectWorkTree(inner);
      }
    }
  }

  private void protectRepository(Repository repository) {
    for (FilePath folder : repository.gitFolders(draft::hideUnreadable)) {
      if (folders.add(folder)) {
        protectGitFolder(folder);
      }
    }
    ExecutedPaths.of(draft.host, repository, global).forEach(this::protect);
    RemotePaths.of(draft.host, repository).forEach(this::noteRemote);
    repository.otherWorkTree(draft.host).ifPresent(this::noteRemote);
    // "git push origin" takes the name for a path once a sandbox has removed that remote.
    RemotePaths.tried(repository.workTree(), "origin").forEach(this::noteRemote);
  }

  private void noteRemote(ResolvedPath trail) {
    for (ResolvedPath.Link link : trail.links()) {
      if (draft.isInWritableGrant(link.path().parent())) {
        remotes.add(link.path());
      }
    }
    if (draft.isInWritableGrant(trail.real().parent())) {
      remotes.add(trail.real());
    }
  }

  private void protectGitFolder(FilePath folder) {
    for (String name : GitNames.CONTROLLING) {
      protect(ResolvedPath.of(folder, name));
    }
    if (Stat.exists(folder.child("commondir"))) {
      draft.protect(folder.child("gitdir"), RULE);
      FilePath workTree =
          ResolvedPath.of(folder, OsText.ofFile(folder.child("gitdir")).strip()).real().parent();
      if (!draft.isInWritableGrant(workTree)) {
        protectCheckout(draft, folder, "another work tree is not this project");
      }
    }
    ExecutedPaths.linkedHooks(ResolvedPath.of(folder, "hooks").real()).forEach(this::protect);
  }

  private static void protectCheckout(FileRulesBuilder draft, FilePath gitFolder, String reason) {
    draft.protect(gitFolder.child("HEAD"), RuleSource.builtIn(reason));
    draft.protect(gitFolder.child("index"), RuleSource.builtIn(reason));
  }

  private void protect(ResolvedPath trail) {
    draft.protect(trail, RULE);
  }

  /** Hiding a file does not hide the copy in git's objects. */
  static void warnOfTrackedSecrets(FileRulesBuilder draft, List<Repository> repositories) {
    List<FilePath> hidden = draft.usersPaths(FileRule.Effect.HIDE);
    hidden.addAll(draft.usersPaths(FileRule.Effect.HIDE_AS_EMPTY));
    hidden.addAll(draft.linkedKeys);
    for (Repository repository : repositories) {
      FilePath top = repository.workTree();
      Set<String> names = new TreeSet<>();
      for (FilePath path : hidden) {
        if (path.within(top) && Stat.exists(path)) {
          names.add(path.relativeTo(top) + (Stat.is(path, Stat.Kind.FOLDER) ? "/" : ""));
        }
      }
      if (!names.isEmpty() && draft.rules().mayRead(repository.commonFolder()).allowed()) {
        List<String> tracked = names.stream().filter(repository.tracked(names)::contains).toList();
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
