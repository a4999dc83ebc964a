package dev.berm.policy.files;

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
  private static final FileRule EMPTY =
      new FileRule(FileRule.Effect.HIDE_AS_EMPTY, DefaultFileRules.CREDENTIAL.rule());

  private final FileRulesBuilder builder;

  /** The configs that the sandbox can read, with or without a credential. */
  final Set<FilePath> configs = new TreeSet<>();

  /** The configs and reflogs that contain a credential. */
  final Set<FilePath> redacted = new TreeSet<>();

  GitCredentials(FileRulesBuilder builder) {
    this.builder = builder;
  }

  /** The sandbox gets a redacted copy of the global config, so the originals can be hidden. */
  void addUsers(GitConfig global) {
    for (FilePath file : global.files()) {
      ResolvedPath resolved = ResolvedPath.of(file);
      if (resolved.real().withinAny(builder.granted)
          && CredentialFilter.redactConfig(OsText.ofFile(file), Set.of()).isPresent()) {
        builder.deny(resolved, EMPTY);
      }
    }
    hideNamed(global, builder.project.root());
  }

  void addOwn(Repository repository) {
    GitConfig config = repository.config(builder.host);
    for (FilePath file : config.files()) {
      if (!isTracked(ResolvedPath.real(file), repository)) {
        addConfig(ResolvedPath.real(file));
      }
    }
    hideNamed(config, repository.workTree());
  }

  /**
   * For a repository that is only in a grant: its config is watched only if it has a credential.
   */
  void addOther(Repository repository) {
    Set<FilePath> watched = Set.copyOf(configs);
    boolean isBare = repository.workTree().equals(repository.gitFolder());
    if (!isBare || Stat.exists(repository.gitFolder().child("objects"))) {
      addOwn(repository);
      repository.gitFolders(_ -> {}).forEach(this::addFolder);
    }
    configs.removeIf(file -> !watched.contains(file) && !redacted.contains(file));
  }

  /** Redacting a tracked config would look like an edit, and git has the original anyway. */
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
      ResolvedPath resolved = ResolvedPath.of(top, config.expand(path));
      if (Stat.is(resolved.real(), Stat.Kind.FILE)) {
        builder.deny(resolved, DefaultFileRules.CREDENTIAL);
      }
    }
  }

  void addFolder(FilePath folder) {
    FilePath keys = folder.resolve("git-crypt/keys");
    if (Stat.exists(keys)) {
      builder.deny(ResolvedPath.of(keys), DefaultFileRules.CREDENTIAL);
    }
    for (String name : GitNames.CONFIGS) {
      addConfig(ResolvedPath.real(folder.child(name)));
    }
    addLog(folder.child("FETCH_HEAD"));
    // A pull or clone that writes a branch's log writes HEAD's too, so most starts need no walk.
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

  /** Whether the sandbox could read a file that the user has not granted by its own name. */
  private boolean needsRedaction(FilePath file) {
    return !builder.rules().effectiveRule(file).hides()
        && builder.named.getOrDefault(file, List.of()).stream()
            .noneMatch(rule -> rule.isGrant() && rule.isFromUser());
  }
}
