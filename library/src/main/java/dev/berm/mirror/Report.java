package dev.berm.mirror;

import dev.berm.git.SafeConfig;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;

/** What became of the sandbox's changes to one git folder, for the audit log and for the user. */
final class Report {
  private static final int MAX_SHOWN = 8;

  /** A file of the copy that the host did not get. */
  private record Left(FilePath copy, String why) {}

  private final FilePath gitFolder;
  private final FilePath start;
  private final Map<FilePath, Map<String, List<String>>> keys = new TreeMap<>();
  private final Map<FilePath, Left> files = new TreeMap<>();
  private final Map<FilePath, String> mentions = new TreeMap<>();
  private final Set<String> addresses = new TreeSet<>();
  private Consumer<Map<String, Object>> log = _ -> {};

  /** Commands are given for the folder that the user started in. */
  Report(FilePath gitFolder, FilePath start) {
    this.gitFolder = gitFolder;
    this.start = start;
  }

  void logTo(Consumer<Map<String, Object>> events) {
    log = events;
  }

  Set<String> refusedKeys(FilePath config) {
    return keys.getOrDefault(config, Map.of()).keySet();
  }

  void carried(FilePath config, SafeConfig.Carried carried, String host, String changed) {
    Map<String, List<String>> refused = keys.computeIfAbsent(config, _ -> new TreeMap<>());
    Map<String, List<String>> before = SafeConfig.values(host);
    Map<String, List<String>> after = SafeConfig.values(changed);
    refused.keySet().removeIf(key -> Objects.equals(before.get(key), after.get(key)));
    for (String key : carried.passed()) {
      refused.remove(key);
      log.accept(Json.object("path", config, "key", key, "verdict", "allowed"));
      boolean redirects =
          key.endsWith(".url")
              ? before.containsKey(key)
              : key.endsWith(".pushurl") && before.containsKey(key.replaceFirst("pushurl$", "url"));
      if (redirects && after.containsKey(key) && addresses.size() < MAX_SHOWN * MAX_SHOWN) {
        addresses.add(
            "the run changed "
                + key
                + " in "
                + shown(config)
                + "; check it before you fetch or push");
      }
    }
    for (String key : carried.refused()) {
      List<String> values = after.getOrDefault(key, List.of());
      refused.put(key, values);
      log.accept(
          Json.object(
              "path",
              config,
              "key",
              key,
              "verdict",
              "denied",
              "command",
              SafeConfig.command(shown(config), key, values)));
    }
  }

  void refuse(FilePath path, FilePath copy, String why) {
    files.put(path, new Left(copy, why));
    log.accept(Json.object("path", path, "verdict", "denied", "reason", why));
  }

  void fail(FilePath path, FilePath copy, String why) {
    files.put(path, new Left(copy, why));
  }

  void mention(FilePath path, String words) {
    mentions.put(path, words);
  }

  /** The path has changed again, so what was said of it no longer holds. */
  void forget(FilePath path) {
    files.remove(path);
    mentions.remove(path);
  }

  private String shown(FilePath path) {
    return path.within(start) ? path.relativeTo(start) : path.toString();
  }

  /** Files that the host did not get are first moved to a folder, if one is given. */
  void tell(Optional<FilePath> kept, Consumer<String> tell) throws IOException {
    List<String> lines = new ArrayList<>(addresses);
    mentions.forEach((path, words) -> lines.add(shown(path) + " " + words));
    for (Map.Entry<FilePath, Left> entry : files.entrySet()) {
      FilePath copy = entry.getValue().copy;
      if (kept.isPresent() && Stat.exists(copy) && !Stat.is(copy, Stat.Kind.FOLDER)) {
        FilePath place = kept.get().resolve(entry.getKey().relativeTo(gitFolder));
        ExactFiles.makeFolders(place.parent());
        Entries.replace(copy, place);
        lines.add(
            "the run's "
                + shown(entry.getKey())
                + " did not reach the host ("
                + entry.getValue().why
                + "); it is kept as "
                + place);
      }
    }
    keys.forEach((config, refused) ->
        refused.forEach((key, values) ->
            lines.add(
                "git's "
                    + key
                    + " changed inside only; if you trust that, run: "
                    + SafeConfig.command(shown(config), key, values))));
    lines.stream().limit(MAX_SHOWN).forEach(tell);
    if (lines.size() > MAX_SHOWN) {
      tell.accept(
          lines.size() - MAX_SHOWN + " more notes on " + shown(gitFolder) + "; see: berm log");
    }
  }
}
