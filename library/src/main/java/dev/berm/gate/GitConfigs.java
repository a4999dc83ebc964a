package dev.berm.gate;

import dev.berm.changes.NewRepositories;
import dev.berm.git.SafeConfig;
import dev.berm.hidden.HiddenFiles;
import dev.berm.hidden.RedactedFiles;
import dev.berm.host.Project;
import dev.berm.provenance.Provenance;
import dev.berm.sys.Errno;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import dev.berm.text.OsText;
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
 * Merges the harmless keys of a config that the sandbox has written into the host's file. The rest
 * work inside until the run ends. Git holds its own lock on the file meanwhile.
 */
final class GitConfigs {
  private static final int MAX_TRIES = 20;
  private static final long LOCK_CHECK_MILLIS = 1000;

  private final Project project;
  private final Repositories repositories;
  private final InsideViews views;
  private final HiddenFiles hidden;
  private final RedactedFiles redacted;
  private final Provenance provenance;
  private final Notices notices;

  /** For each file, the keys that have other values inside. */
  private final Map<FilePath, Map<String, List<String>>> inside = new HashMap<>();

  /**
   * The files whose lock a git inside has asked for, with the time of that. Their views must not
   * change: git opens a config twice, and applies the offsets in one to the content of the other.
   */
  private final Map<FilePath, Long> locked = new HashMap<>();

  private final Set<FilePath> followed = new HashSet<>();

  GitConfigs(
      Project project,
      Repositories repositories,
      InsideViews views,
      HiddenFiles hidden,
      RedactedFiles redacted,
      Provenance provenance,
      Notices notices) {
    this.project = project;
    this.repositories = repositories;
    this.views = views;
    this.hidden = hidden;
    this.redacted = redacted;
    this.provenance = provenance;
    this.notices = notices;
  }

  /** What of a config may reach a git folder. */
  SafeConfig.Limits limits(FilePath gitFolder, boolean isNew) {
    return NewRepositories.limits(
        gitFolder, project.root(), isNew, path -> repositories.mayBeRemote(gitFolder, path, isNew));
  }

  /** Git takes its lock before it reads a config to change it, and must then find the latest. */
  synchronized void noteCall(Request request) throws IOException {
    String name = request.path().name();
    if (!request.creates() || !name.startsWith("config") || !name.endsWith(".lock")) {
      return;
    }
    FilePath config = request.path().parent().child(name.substring(0, name.lastIndexOf('.')));
    if (redacted.isCovered(config)) {
      show(config);
    } else if (followed.contains(config)) {
      if (Stat.exists(request.path())) {
        throw new Errno(Errno.EEXIST); // whoever has the lock may be reading
      }
      show(config);
      locked.put(config, System.currentTimeMillis());
    }
  }

  /** The deleted version is the host's, if the sandbox has removed the file first. */
  Verdict land(FilePath path, Content written, Optional<Content> deleted) throws IOException {
    Verdict verdict = merge(path, written, deleted);
    if (startsToFollow(path)) {
      hidden.onChange(path, () -> showAgain(path));
    }
    return verdict;
  }

  private synchronized boolean startsToFollow(FilePath path) {
    return views.arePossible()
        && !inside.getOrDefault(path, Map.of()).isEmpty()
        && !redacted.isCovered(path)
        && followed.add(path);
  }

  private synchronized Verdict merge(FilePath path, Content written, Optional<Content> deleted)
      throws IOException {
    Optional<Content> onHost = Content.read(path);
    Optional<Content> before = onHost.or(() -> deleted);
    if (before.isEmpty() && path.name().equals("config")) {
      repositories.made(path.parent());
    }
    String host = before.map(Content::text).orElse("");
    String base = redacted.shown(path).or(() -> views.at(path).map(Content::text)).orElse(host);
    locked.remove(path);
    SafeConfig.Carried carried =
        SafeConfig.carry(
            base, written.text(), host, limits(path.parent(), repositories.isNew(path.parent())));
    Map<String, List<String>> wanted = SafeConfig.values(written.text());
    Map<String, List<String>> old = SafeConfig.values(host);
    Map<String, List<String>> landed = SafeConfig.values(carried.text());
    for (String key : carried.passed()) {
      redacted.noteOwn(wanted.getOrDefault(key, List.of()));
      notePassed(path, key, landed.getOrDefault(key, List.of()), old);
    }
    if (redacted.isCovered(path)) {
      redacted.overwrite(path, carried.text());
    } else if (onHost.isEmpty() || !carried.text().equals(host)) {
      int mode = before.map(Content::mode).orElse((written.mode() & 0664) | 0600);
      Content.of(mode, 0, OsText.encode(carried.text())).writeTo(path);
    }
    keepInside(path, carried, SafeConfig.values(base), wanted);
    show(path);
    Verdict verdict = Verdict.DONE;
    for (String key : carried.refused()) {
      noteRefused(path, key, wanted.getOrDefault(key, List.of()));
      // Removing a remote takes along the keys that name it, which needs no word.
      if (!views.arePossible()
          && !redacted.isCovered(path)
          && !Objects.equals(wanted.get(key), old.get(key))) {
        verdict =
            notices.say(
                0,
                "git's "
                    + key
                    + " was not changed, since git outside the sandbox might run what it says; use git -c");
      }
    }
    return verdict;
  }

  private void keepInside(
      FilePath path,
      SafeConfig.Carried carried,
      Map<String, List<String>> read,
      Map<String, List<String>> wanted) {
    Map<String, List<String>> own = inside.computeIfAbsent(path, _ -> new TreeMap<>());
    carried.refused().forEach(key -> own.put(key, wanted.getOrDefault(key, List.of())));
    Map<String, List<String>> onHost = SafeConfig.values(carried.text());
    for (String key : List.copyOf(own.keySet())) {
      // Git has read the host's own file if that was replaced just before it took the lock.
      boolean seen =
          !Objects.equals(read.get(key), wanted.get(key))
              || wanted.getOrDefault(key, List.of()).equals(own.get(key));
      if (seen && Objects.equals(onHost.get(key), wanted.get(key))) {
        own.remove(key);
        notices.forget(path + " " + key);
      }
    }
  }

  private void show(FilePath path) throws IOException {
    Map<String, List<String>> own = inside.getOrDefault(path, Map.of());
    if (redacted.isCovered(path)) {
      redacted.show(path, own);
      return;
    }
    // The host may replace the file between the reading and the mount, which then hides its change.
    for (int tries = 0; tries < MAX_TRIES; tries++) {
      Optional<Content> view = views.at(path);
      Optional<Content> host = Content.read(path).filter(found -> !found.isLink());
      if (own.isEmpty() || host.isEmpty() || !views.arePossible()) {
        views.remove(path);
        return;
      }
      String text = redacted.withoutCredentials(path);
      for (Map.Entry<String, List<String>> key : own.entrySet()) {
        text = SafeConfig.with(text, key.getKey(), key.getValue());
      }
      if (view.isPresent() && view.get().text().equals(text)) {
        return;
      }
      views.show(path, host.get().with(OsText.encode(text)));
    }
    views.remove(path);
  }

  private synchronized void showAgain(FilePath path) {
    if (!views.arePossible()) {
      return; // the run has ended
    }
    Long since = locked.get(path);
    if (since != null
        && (System.currentTimeMillis() - since < LOCK_CHECK_MILLIS
            || Stat.exists(path.parent().child(path.name() + ".lock")))) {
      // The gate does not tell whether that git has got the lock, or has given it up.
      CompletableFuture.delayedExecutor(LOCK_CHECK_MILLIS, TimeUnit.MILLISECONDS)
          .execute(() -> showAgain(path));
      return;
    }
    locked.remove(path);
    try {
      show(path);
    } catch (IOException _) {
      // The file was replaced once more, which leads here again.
    }
  }

  /** Call this before the gate removes the file. */
  synchronized void forget(FilePath path) {
    inside.remove(path);
    locked.remove(path);
  }

  private void notePassed(
      FilePath path, String key, List<String> values, Map<String, List<String>> before)
      throws IOException {
    notices.git(Json.object("path", path, "key", key, "verdict", "allowed"));
    if (key.endsWith("url") && !values.isEmpty()) {
      for (String address : values) {
        provenance.noteRemoteAddress(path.parent(), address);
      }
      if (before.containsKey(key) || before.containsKey(key.replaceFirst("pushurl$", "url"))) {
        notices.tellLater(
            path + " address " + key,
            "the run changed "
                + key
                + " in "
                + notices.shown(path)
                + "; check it before you fetch or push");
      }
    }
  }

  private void noteRefused(FilePath path, String key, List<String> values) {
    String command = SafeConfig.command(notices.shown(path), key, values);
    notices.git(Json.object("path", path, "key", key, "verdict", "denied", "command", command));
    notices.tellLater(
        path + " " + key,
        "git's " + key + " changed inside only; if you trust that, run: " + command);
  }
}
