package dev.berm.policy;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRule;
import dev.berm.git.filter.CredentialFilter;
import dev.berm.git.filter.GitNames;
import dev.berm.git.format.GitConfig;
import dev.berm.git.format.Repository;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Finds the credentials among git's files. A file is hidden, or redacted if git needs the rest. */
final class GitCredentials {
  private static final FileRule BLANK =
      new FileRule(FileRule.Effect.HIDE_AS_EMPTY, DefaultFileRules.CREDENTIAL.rule());

  private final FileRulesBuilder draft;
  private final Set<FilePath> configs = new TreeSet<>();
  private final Set<FilePath> redacted = new TreeSet<>();

  GitCredentials(FileRulesBuilder draft) {
    this.draft = draft;
  }

  /** The configs that the sandbox can read, with or without a credential. */
  Set<FilePath> configs() {
    return configs;
  }

  /** Those that have one, and the logs that do. */
  Set<FilePath> redacted() {
    return redacted;
  }

  /** The sandbox has a copy of these settings, and needs none of their files. */
  void addUsers(GitConfig global) {
    for (FilePath file : global.files()) {
      ResolvedPath trail = ResolvedPath.of(file);
      if (trail.real().withinAny(draft.granted)
          && CredentialFilter.redactConfig(OsText.ofFile(file), Set.of()).isPresent()) {
        draft.deny(trail, BLANK);
      }
    }
    hideNamed(global, draft.project.root());
  }

  void addOwn(Repository repository) {
    GitConfig config = repository.config(draft.host);
    for (FilePath file : config.files()) {
      if (!isTracked(ResolvedPath.real(file), repository)) {
        addConfig(ResolvedPath.real(file));
      }
    }
    hideNamed(config, repository.workTree());
  }

  /** One of many in a grant, so its config is watched only if it has a credential already. */
  void addOther(Repository repository) {
    Set<FilePath> watched = Set.copyOf(configs);
    boolean isBare = repository.workTree().equals(repository.gitFolder());
    if (!isBare || Stat.exists(repository.gitFolder().child("objects"))) {
      addOwn(repository);
      repository.gitFolders(_ -> {}).forEach(this::addFolder);
    }
    configs.removeIf(file -> !watched.contains(file) && !redacted.contains(file));
  }

  /** A commit would take the redacted text for an edit, and the history has the real one. */
  private static boolean isTracked(FilePath file, Repository repository) {
    if (!file.within(repository.workTree())
        || file.within(repository.commonFolder())
        || file.within(repository.gitFolder())) {
      return false;
    }
    String name = file.relativeTo(repository.workTree());
    return repository.tracked(Set.of(name)).contains(name);
  }

  private void hideNamed(GitConfig config, FilePath top) {
    for (String path : CredentialFilter.filesNamedBy(config)) {
      ResolvedPath trail = ResolvedPath.of(top, config.expand(path));
      if (Stat.is(trail.real(), Stat.Kind.FILE)) {
        draft.deny(trail, DefaultFileRules.CREDENTIAL);
      }
    }
  }

  void addFolder(FilePath folder) {
    FilePath keys = folder.resolve("git-crypt/keys");
    if (Stat.exists(keys)) {
      draft.deny(ResolvedPath.of(keys), DefaultFileRules.CREDENTIAL);
    }
    for (String name : GitNames.CONFIGS) {
      addConfig(ResolvedPath.real(folder.child(name)));
    }
    addLog(folder.child("FETCH_HEAD"));
    // A pull or clone that writes a branch's log writes HEAD's too, which spares most starts a
    // walk.
    if (addLog(folder.resolve("logs/HEAD")) || redacted.contains(folder.child("config"))) {
      CredentialFilter.logsIn(folder.resolve("logs/refs")).forEach(this::addLog);
    }
  }

  private void addConfig(FilePath file) {
    if (!configs.contains(file) && Stat.is(file, Stat.Kind.FILE) && needsRedaction(file)) {
      configs.add(file);
      if (CredentialFilter.redactConfig(OsText.ofFile(file), Set.of()).isPresent()) {
        redacted.add(file);
      }
    }
  }

  private boolean addLog(FilePath file) {
    boolean found = CredentialFilter.redactLog(CredentialFilter.textOf(file)).isPresent();
    if (found && needsRedaction(file)) {
      redacted.add(file);
    }
    return found;
  }

  /** Whether the sandbox could read a file, although the user has not granted that very one. */
  private boolean needsRedaction(FilePath file) {
    return !draft.rules().effectiveRule(file).hides()
        && draft.named.getOrDefault(file, List.of()).stream()
            .noneMatch(rule -> rule.isGrant() && rule.isUsers());
  }
}
