package dev.berm.gate;

import dev.berm.changes.NewRepositories;
import dev.berm.git.SafeConfig;
import dev.berm.hidden.HiddenFiles;
import dev.berm.hidden.RedactedFiles;
import dev.berm.host.Project;
import dev.berm.provenance.Provenance;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Merges the harmless keys of a config that the sandbox has written into the host's file. The rest
 * work inside until the run ends. Git holds its own lock on the file meanwhile.
 */
final class GitConfigs {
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
   * For each file, the views that a git inside may have read. One is out of date for a moment if
   * the host replaces the file just as it is mounted.
   */
  private final Map<FilePath, Set<String>> readable = new HashMap<>();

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
    if (request.creates() && name.startsWith("config") && name.endsWith(".lock")) {
      FilePath config = request.path().parent().child(name.substring(0, name.lastIndexOf('.')));
      if (redacted.isCovered(config)) {
        show(config);
      }
    }
  }

  /** The deleted version is the host's, if the sandbox has removed the file first. */
  Verdict land(FilePath path, Content written, Optional<Content> deleted) throws IOException {
    Verdict verdict = merge(path, written, deleted);
    if (isFilled(path) && followed.add(path)) {
      hidden.onChange(path, () -> showAgain(path));
    }
    return verdict;
  }

  private synchronized boolean isFilled(FilePath path) {
    return views.at(path).isPresent();
  }

  private synchronized Verdict merge(FilePath path, Content written, Optional<Content> deleted)
      throws IOException {
    Optional<Content> onHost = Content.read(path);
    Optional<Content> before = onHost.or(() -> deleted);
    if (before.isEmpty() && path.name().equals("config")) {
      repositories.made(path.parent());
    }
    String host = before.map(Content::text).orElse("");
    SafeConfig.Carried carried =
        SafeConfig.carry(
            baseOf(path, written.text(), host),
            written.text(),
            host,
            limits(path.parent(), repositories.isNew(path.parent())));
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
    keepInside(path, carried, wanted);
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

  /**
   * With a newer base than git had read, a key that the host has just set would pass for deleted.
   */
  private String baseOf(FilePath path, String written, String host) {
    List<String> bases =
        new ArrayList<>(
            List.of(redacted.shown(path).or(() -> views.at(path).map(Content::text)).orElse(host)));
    bases.addAll(Objects.requireNonNullElse(readable.remove(path), Set.of()));
    Map<String, List<String>> wanted = SafeConfig.values(written);
    return Collections.min(
        bases, Comparator.comparingLong(base -> differences(SafeConfig.values(base), wanted)));
  }

  private static long differences(Map<String, List<String>> one, Map<String, List<String>> other) {
    return Stream.concat(one.keySet().stream(), other.keySet().stream())
        .distinct()
        .filter(key -> !Objects.equals(one.get(key), other.get(key)))
        .count();
  }

  private void keepInside(
      FilePath path, SafeConfig.Carried carried, Map<String, List<String>> wanted) {
    Map<String, List<String>> own = inside.computeIfAbsent(path, _ -> new TreeMap<>());
    carried.refused().forEach(key -> own.put(key, wanted.getOrDefault(key, List.of())));
    Map<String, List<String>> onHost = SafeConfig.values(carried.text());
    for (String key : List.copyOf(own.keySet())) {
      if (Objects.equals(onHost.get(key), wanted.get(key))) {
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
    Optional<Content> host = Content.read(path).filter(found -> !found.isLink());
    if (own.isEmpty() || host.isEmpty() || !views.arePossible()) {
      views.remove(path);
      return;
    }
    String text = redacted.withoutCredentials(path);
    for (Map.Entry<String, List<String>> key : own.entrySet()) {
      text = SafeConfig.with(text, key.getKey(), key.getValue());
    }
    String shown = text;
    if (views.at(path).filter(view -> view.text().equals(shown)).isEmpty()) {
      readable.computeIfAbsent(path, _ -> new LinkedHashSet<>()).add(text);
      views.show(path, host.get().with(OsText.encode(text)));
    }
    if (readable.containsKey(path) && !Stat.exists(path.parent().child(path.name() + ".lock"))) {
      readable
          .get(path)
          .retainAll(Set.of(text)); // git reads under its lock, so none has an older one
    }
  }

  private synchronized void showAgain(FilePath path) {
    try {
      show(path);
    } catch (IOException _) {
      // The file was replaced once more, which leads here again.
    }
  }

  /** Call this before the gate removes the file. */
  synchronized void forget(FilePath path) {
    inside.remove(path);
    readable.remove(path);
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
