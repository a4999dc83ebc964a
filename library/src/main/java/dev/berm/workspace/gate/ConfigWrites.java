package dev.berm.workspace.gate;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.filter.ConfigFilter;
import dev.berm.git.filter.ConfigFilter.FilteredConfig;
import dev.berm.git.filter.GitTargets;
import dev.berm.git.format.ConfigParser;
import dev.berm.git.provenance.Provenance;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.workspace.hidden.HiddenFiles;
import dev.berm.workspace.hidden.RedactedFiles;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Merges the harmless keys of a config that the sandbox wrote into the host's file. Other keys take
 * effect only inside, until the run ends. Git holds config.lock during the merge.
 */
final class ConfigWrites {
  private static final int MAX_TRIES = 20;
  private static final long LOCK_CHECK_MILLIS = 1000;
  private static final String NOT_CHANGED =
      " was not changed, since git outside the sandbox might run what it says; use git -c";

  private final Project project;
  private final KnownRepositories repositories;
  private final SharedGitWrites sharedGit;
  private final AugmentedGitFiles views;
  private final HiddenFiles hidden;
  private final RedactedFiles redacted;
  private final Provenance provenance;
  private final WriteReporter reporter;

  /** For each file, the keys that have other values inside. */
  private final Map<FilePath, Map<String, List<String>>> overrides = new HashMap<>();

  /**
   * When a git inside last tried to lock each file. The view must not change while it is locked:
   * git opens a config twice, and applies offsets from the first read to the second.
   */
  private final Map<FilePath, Long> locked = new HashMap<>();

  private final Set<FilePath> followed = new HashSet<>();

  ConfigWrites(
      Project project,
      KnownRepositories repositories,
      SharedGitWrites sharedGit,
      AugmentedGitFiles views,
      HiddenFiles hidden,
      RedactedFiles redacted,
      Provenance provenance,
      WriteReporter reporter) {
    this.project = project;
    this.repositories = repositories;
    this.sharedGit = sharedGit;
    this.views = views;
    this.hidden = hidden;
    this.redacted = redacted;
    this.provenance = provenance;
    this.reporter = reporter;
  }

  /** What of a config may reach a git folder. */
  ConfigFilter.Limits limits(FilePath gitFolder, boolean isNew) {
    return GitTargets.limits(
        gitFolder, project.root(), isNew, path -> repositories.mayBeRemote(gitFolder, path, isNew));
  }

  /** Git creates config.lock before it reads a config to edit it, so the view is refreshed then. */
  synchronized void noteCall(GateRequest request) throws IOException {
    String name = request.path().name();
    if (!request.creates() || !name.startsWith("config") || !name.endsWith(".lock")) {
      return;
    }
    FilePath config = request.path().parent().child(name.substring(0, name.lastIndexOf('.')));
    if (redacted.isCovered(config)) {
      show(config);
    } else if (followed.contains(config)) {
      if (Stat.exists(request.path())) {
        throw new Errno(Errno.EEXIST); // the lock's holder may be reading the view
      }
      show(config);
      locked.put(config, System.currentTimeMillis());
    }
  }

  /** Takes the host's version as {@code deleted} if the sandbox unlinked the file first. */
  GateVerdict write(FilePath path, StagedContent written, Optional<StagedContent> deleted)
      throws IOException {
    GateVerdict verdict = merge(path, written, deleted);
    if (startFollowing(path)) {
      hidden.onChange(path, () -> refreshView(path));
    }
    return verdict;
  }

  private synchronized boolean startFollowing(FilePath path) {
    return views.isAvailable()
        && !overrides.getOrDefault(path, Map.of()).isEmpty()
        && !redacted.isCovered(path)
        && followed.add(path);
  }

  private synchronized GateVerdict merge(
      FilePath path, StagedContent written, Optional<StagedContent> deleted) throws IOException {
    Optional<StagedContent> onHost = StagedContent.read(path);
    Optional<StagedContent> before = onHost.or(() -> deleted);
    if (before.isEmpty() && path.name().equals("config")) {
      repositories.noteCreated(path.parent());
    }
    String host = before.map(StagedContent::text).orElse("");
    String base =
        redacted.shown(path).or(() -> views.at(path).map(StagedContent::text)).orElse(host);
    locked.remove(path);
    Optional<GateVerdict> refusal = sharedGit.checkConfig(path, base, written.text());
    if (refusal.isPresent()) {
      return refusal.get();
    }
    ConfigFilter.Limits limits = limits(path.parent(), repositories.isNew(path.parent()));
    FilteredConfig filtered = ConfigFilter.filter(base, written.text(), host, limits);
    Map<String, List<String>> wanted = ConfigParser.values(written.text());
    Map<String, List<String>> old = ConfigParser.values(host);
    Map<String, List<String>> merged = ConfigParser.values(filtered.text());
    // Marks belong to a folder's inode, so a config that returns in a new folder has lost its own.
    boolean returns = onHost.isEmpty() && repositories.isNew(path.parent());
    provenance.noteConfig(path.parent(), returns ? Map.of() : old, merged);
    for (String key : filtered.passed()) {
      redacted.noteOwn(wanted.getOrDefault(key, List.of()));
      notePassed(path, key, merged.getOrDefault(key, List.of()), old);
    }
    if (redacted.isCovered(path)) {
      redacted.overwrite(path, filtered.text());
    } else if (onHost.isEmpty() || !filtered.text().equals(host)) {
      int mode = before.map(StagedContent::mode).orElse((written.mode() & 0664) | 0600);
      StagedContent.of(mode, 0, OsText.encode(filtered.text())).writeTo(path);
    }
    updateOverrides(path, filtered, base, wanted);
    show(path);
    GateVerdict verdict = GateVerdict.DONE;
    for (String key : filtered.refused()) {
      noteRefused(path, key, wanted.getOrDefault(key, List.of()));
      // No notice if the value equals the host's, as when "git remote remove" drops its keys.
      if (!views.isAvailable()
          && !redacted.isCovered(path)
          && !Objects.equals(wanted.get(key), old.get(key))) {
        verdict = reporter.notify(0, "git's " + key + NOT_CHANGED);
      }
    }
    return verdict;
  }

  private void updateOverrides(
      FilePath path, FilteredConfig filtered, String base, Map<String, List<String>> wanted) {
    Map<String, List<String>> read = ConfigParser.values(base);
    Map<String, List<String>> own = overrides.computeIfAbsent(path, _ -> new TreeMap<>());
    filtered.refused().forEach(key -> own.put(key, wanted.getOrDefault(key, List.of())));
    Map<String, List<String>> onHost = ConfigParser.values(filtered.text());
    for (String key : List.copyOf(own.keySet())) {
      // If the host replaced the file just before git took the lock, git read that file and not
      // the view, and so never saw the override.
      boolean seen =
          !Objects.equals(read.get(key), wanted.get(key))
              || wanted.getOrDefault(key, List.of()).equals(own.get(key));
      if (seen && Objects.equals(onHost.get(key), wanted.get(key))) {
        own.remove(key);
        reporter.forget(path + " " + key);
      }
    }
  }

  private void show(FilePath path) throws IOException {
    Map<String, List<String>> own = overrides.getOrDefault(path, Map.of());
    if (redacted.isCovered(path)) {
      redacted.show(path, own);
      return;
    }
    // Repeat until stable: a mount would hide a change that the host made after the read.
    for (int tries = 0; tries < MAX_TRIES; tries++) {
      Optional<StagedContent> view = views.at(path);
      Optional<StagedContent> host = StagedContent.read(path).filter(found -> !found.isLink());
      if (own.isEmpty() || host.isEmpty() || !views.isAvailable()) {
        views.remove(path);
        return;
      }
      String text = redacted.view(path, own);
      if (view.isPresent() && view.get().text().equals(text)) {
        return;
      }
      views.show(path, host.get().with(OsText.encode(text)));
    }
    views.remove(path);
  }

  private synchronized void refreshView(FilePath path) {
    if (!views.isAvailable()) {
      return; // the run has ended
    }
    Long since = locked.get(path);
    if (since != null
        && (System.currentTimeMillis() - since < LOCK_CHECK_MILLIS
            || Stat.exists(path.parent().child(path.name() + ".lock")))) {
      // The gate does not report whether that git got the lock, or has released it, so poll.
      CompletableFuture.delayedExecutor(LOCK_CHECK_MILLIS, TimeUnit.MILLISECONDS)
          .execute(() -> refreshView(path));
      return;
    }
    locked.remove(path);
    try {
      show(path);
    } catch (IOException _) {
      // The file was replaced again, which triggers another call.
    }
  }

  /** Call this before the gate removes the file. */
  synchronized void forget(FilePath path) {
    overrides.remove(path);
    locked.remove(path);
  }

  private void notePassed(
      FilePath path, String key, List<String> values, Map<String, List<String>> before) {
    reporter.logGit(Json.object("path", path, "key", key, "verdict", "allowed"));
    if (key.endsWith("url") && !values.isEmpty()) {

      if (before.containsKey(key) || before.containsKey(key.replaceFirst("pushurl$", "url"))) {
        String change = "the run changed " + key + " in " + reporter.shown(path);
        reporter.noteForUser(
            path + " address " + key, change + "; check it before you fetch or push");
      }
    }
  }

  private void noteRefused(FilePath path, String key, List<String> values) {
    String command = ConfigFilter.command(reporter.shown(path), key, values);
    reporter.logGit(Json.object("path", path, "key", key, "verdict", "denied", "command", command));
    reporter.noteForUser(
        path + " " + key,
        "git's " + key + " changed inside only; if you trust that, run: " + command);
  }
}
