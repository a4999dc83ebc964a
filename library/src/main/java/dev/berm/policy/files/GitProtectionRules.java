package dev.berm.policy.files;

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

/** Keeps the sandbox from choosing what git runs outside. */
final class GitProtectionRules {
  private static final RuleSource RULE = RuleSource.builtIn("git's hooks and config are read-only");

  private final FileRulesBuilder builder;
  private final GitConfig global;
  private final NavigableSet<FilePath> folders = new TreeSet<>();
  private final List<Repository> repositories = new ArrayList<>();
  private final Set<FilePath> workTrees = new TreeSet<>();
  private final Set<FilePath> remotes = new TreeSet<>();

  private GitProtectionRules(FileRulesBuilder builder) {
    this.builder = builder;
    this.global = GitConfig.global(builder.host, _ -> true);
  }

  /** A linked work tree or a submodule keeps its commits in a folder outside the project. */
  static void grantLinkedFolder(FileRulesBuilder builder) {
    Optional<Repository> found = Repository.at(builder.project.root());
    if (found.isEmpty() || builder.isInWritableGrant(found.get().commonFolder())) {
      return;
    }
    Repository repository = found.get();
    FilePath common = repository.commonFolder();
    if (builder.isInWritableGrant(repository.gitFolder())
        || !repository.hasBackLink(builder.host)) {
      builder.warn(
          "git keeps this project in "
              + common
              + ", which is not granted; to use git, pass --write "
              + TerminalEscaper.shellWord(common.toString()));
      return;
    }
    RuleSource rule = RuleSource.builtIn("the project's git folder is writable");
    builder.add(common, new FileRule(FileRule.Effect.WRITE, rule));
    if (!common.equals(repository.gitFolder())) {
      protectCheckout(builder, common, "the main checkout is not this project");
    }
  }

  static GitLocations add(FileRulesBuilder builder, WorkspaceScan scan) {
    GitProtectionRules result = new GitProtectionRules(builder);
    result.global.files().forEach(file -> result.protect(ResolvedPath.of(file)));
    RemoteRecord known = RemoteRecord.read(builder.project);
    scan.workTrees.forEach(result::protectWorkTree);
    known.workTrees().stream()
        .filter(top -> builder.isInWritableGrant(top) && ResolvedPath.real(top).equals(top))
        .forEach(result::protectWorkTree);
    for (FilePath folder : scan.bareFolders) {
      if (!result.folders.contains(folder)) {
        result.protectRepository(new Repository(folder, folder, folder));
      }
    }
    return result.locations(result.remoteNames(known.names()), scan.repositoryTops);
  }

  private Set<FilePath> remoteNames(Set<FilePath> known) {
    Set<FilePath> names = new TreeSet<>(known);
    for (Repository repository : repositories) {
      if (builder.isInWritableGrant(repository.workTree())) {
        names.addAll(RemotePaths.ofNames(builder.host, repository));
      }
    }
    if (names.size() > known.size()) {
      builder.pendingWrites.add(() -> new RemoteRecord(names, Set.of()).save(builder.project));
    }
    return names;
  }

  private GitLocations locations(Set<FilePath> remoteNames, Set<FilePath> tops) {
    Set<FilePath> allRemotes = new TreeSet<>(remotes);
    allRemotes.addAll(remoteNames);
    GitGrants grants = new GitGrants(builder, folders);
    GitCredentials credentials = new GitCredentials(builder);
    if (!builder.project.isHosted()) {
      grants.addUsers(global);
      repositories.stream()
          .filter(one -> builder.isInWritableGrant(one.workTree()))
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
        Collections.unmodifiableSet(grants.named),
        Collections.unmodifiableSet(credentials.configs),
        Collections.unmodifiableSet(credentials.redacted),
        Collections.unmodifiableSet(remotes),
        Collections.unmodifiableSet(allRemotes));
  }

  private void protectWorkTree(FilePath workTree) {
    if (!workTrees.add(workTree)) {
      return;
    }
    ResolvedPath pointer = ResolvedPath.of(workTree, ".git");
    builder.pinLinks(pointer);
    if (Stat.is(pointer.real(), Stat.Kind.FILE)) {
      builder.protect(pointer.real(), RULE);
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

  /** "git status" enters any repository at a gitlink, and runs what its config names. */
  private void protectSubmodules(Repository repository) {
    FilePath top = repository.workTree();
    FilePath gitFolder = repository.gitFolder();
    if (!builder.isInWritableGrant(top)) {
      return;
    }
    for (String gitlink : GitIndex.gitlinks(gitFolder.child("index"), gitFolder).orElse(Set.of())) {
      FilePath inner = top.resolve(gitlink);
      if (gitlink.indexOf(0) >= 0 || !inner.within(top) || inner.equals(top)) {
        continue;
      }
      if (Stat.exists(inner.child(".git")) && ResolvedPath.real(inner).equals(inner)) {
        protectWorkTree(inner);
      }
    }
  }

  private void protectRepository(Repository repository) {
    for (FilePath folder : repository.gitFolders(builder::hideUnreadable)) {
      if (folders.add(folder)) {
        protectGitFolder(folder);
      }
    }
    ExecutedPaths.of(builder.host, repository, global).forEach(this::protect);
    RemotePaths.of(builder.host, repository).forEach(this::noteRemote);
    repository.otherWorkTree(builder.host).ifPresent(this::noteRemote);
    // "git push origin" takes the name for a path once a sandbox has removed that remote.
    RemotePaths.tried(repository.workTree(), "origin").forEach(this::noteRemote);
  }

  private void noteRemote(ResolvedPath resolved) {
    for (ResolvedPath.Link link : resolved.links()) {
      if (builder.isInWritableGrant(link.path().parent())) {
        remotes.add(link.path());
      }
    }
    if (builder.isInWritableGrant(resolved.real().parent())) {
      remotes.add(resolved.real());
    }
  }

  private void protectGitFolder(FilePath folder) {
    for (String name : GitNames.CONTROLLING) {
      protect(ResolvedPath.of(folder, name));
    }
    if (Stat.exists(folder.child("commondir"))) {
      builder.protect(folder.child("gitdir"), RULE);
      FilePath workTree =
          ResolvedPath.of(folder, OsText.ofFile(folder.child("gitdir")).strip()).real().parent();
      if (!builder.isInWritableGrant(workTree)) {
        protectCheckout(builder, folder, "another work tree is not this project");
      }
    }
    ExecutedPaths.linkedHooks(ResolvedPath.of(folder, "hooks").real()).forEach(this::protect);
  }

  private static void protectCheckout(FileRulesBuilder builder, FilePath gitFolder, String reason) {
    builder.protect(gitFolder.child("HEAD"), RuleSource.builtIn(reason));
    builder.protect(gitFolder.child("index"), RuleSource.builtIn(reason));
  }

  private void protect(ResolvedPath resolved) {
    builder.protect(resolved, RULE);
  }

  /** Hiding a file does not hide the copy in git's objects. */
  static void warnOfTrackedSecrets(FileRulesBuilder builder, List<Repository> repositories) {
    List<FilePath> hidden = builder.usersPaths(FileRule.Effect.HIDE);
    hidden.addAll(builder.usersPaths(FileRule.Effect.HIDE_AS_EMPTY));
    hidden.addAll(builder.linkedKeys);
    for (Repository repository : repositories) {
      FilePath top = repository.workTree();
      Set<String> names = new TreeSet<>();
      for (FilePath path : hidden) {
        if (path.within(top) && Stat.exists(path)) {
          names.add(path.relativeTo(top) + (Stat.is(path, Stat.Kind.FOLDER) ? "/" : ""));
        }
      }
      if (!names.isEmpty() && builder.rules().mayRead(repository.commonFolder()).allowed()) {
        List<String> tracked = names.stream().filter(repository.tracked(names)::contains).toList();
        if (!tracked.isEmpty()) {
          builder.warn(
              tracked.getFirst()
                  + (tracked.size() > 1 ? " and " + (tracked.size() - 1) + " more are" : " is")
                  + " hidden but tracked, so git can still show the committed content; to prevent that, also pass --hide .git");
        }
      }
    }
  }
}
