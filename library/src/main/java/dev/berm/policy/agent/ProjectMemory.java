package dev.berm.policy.agent;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.Sha256;
import dev.berm.policy.agent.ProjectFolders.Pair;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/**
 * Keeps the Markdown files of a project's automatic memory the same inside and outside. Each
 * version of the user's that a run replaces or deletes is saved in Berm's state.
 */
final class ProjectMemory {
  private static final int MAX_SIZE = 1 << 20;
  private static final int MAX_FILES = 1000;
  private static final String INDEX = "MEMORY.md";
  private static final String ABSENT = "-";

  private final HistoryExchange exchange;

  /** By its path outside, each file's stamp inside and outside when the two last agreed. */
  private final Map<String, Object> stamps = new LinkedHashMap<>();

  private int filesLeft = MAX_FILES;

  ProjectMemory(HistoryExchange exchange) {
    this.exchange = exchange;
  }

  void sync(List<Pair> folders) throws IOException {
    FilePath file = exchange.record("memory.json");
    Map<String, Object> before = StateFile.read(file);
    stamps.putAll(before);
    try {
      for (Pair folder : folders) {
        Optional<FilePath> outside = exchange.resolve(folder.outside());
        if (outside.isPresent()) {
          // In Gemini CLI's subfolders are skills and patches, which it offers to install.
          int depth = exchange.agent().isClaude() ? 3 : 1;
          boolean intact = Stat.is(folder.inside().child(INDEX), Stat.Kind.FILE);
          sync(new Pair(folder.inside(), outside.get()), depth, intact);
        }
      }
    } finally {
      if (!stamps.equals(before)) {
        StateFile.write(file, stamps);
      }
    }
  }

  /** A file is deleted outside only while the index is {@code intact}, so not after an rm -r. */
  private void sync(Pair folder, int depth, boolean intact) throws IOException {
    List<FilePath> sides = List.of(folder.inside(), folder.outside());
    for (Map.Entry<String, Stat.Kind> entry : HistoryExchange.entries(sides).entrySet()) {
      Pair pair = folder.child(entry.getKey());
      if (entry.getValue() == Stat.Kind.FOLDER && depth > 1) {
        sync(pair, depth - 1, intact);
      } else if (entry.getValue() == Stat.Kind.FILE
          && entry.getKey().endsWith(".md")
          && filesLeft-- > 0) {
        syncFile(pair, intact);
      }
    }
  }

  private void syncFile(Pair pair, boolean intact) throws IOException {
    String key = pair.outside().toString();
    List<String> last = OsText.split(stamps.getOrDefault(key, "- -").toString(), ' ');
    boolean ownChanged = !stamp(pair.inside()).equals(last.getFirst());
    boolean usersChanged = !stamp(pair.outside()).equals(last.getLast());
    if ((!ownChanged && !usersChanged) || exchange.isHidden(pair.outside())) {
      return;
    }
    Optional<String> own = read(pair.inside());
    Optional<String> users = read(pair.outside());
    if (users.isEmpty() && Stat.exists(pair.outside())) {
      return; // a link of the user's, or too large
    }
    Optional<String> agreed = users;
    if (ownChanged && own.isPresent()) {
      String text = forOutside(own.get(), users.orElse(""));
      agreed = Optional.of(usersChanged ? union(users.orElse(""), text) : text);
    } else if (ownChanged && !usersChanged && intact && !Stat.exists(pair.inside())) {
      agreed = Optional.empty();
    }
    if (!agreed.equals(users)) {
      if (users.isPresent() && !agreed.orElse("").startsWith(users.get())) {
        save(pair.outside().name(), users.get());
      }
      write(pair.outside(), agreed);
    }
    Optional<String> shown = agreed.map(exchange::withPlaceholders);
    if (!shown.equals(own)) {
      exchange.clearWay(pair.inside());
      write(pair.inside(), shown);
    }
    if (agreed.isEmpty()) {
      stamps.remove(key);
    } else {
      stamps.put(key, stamp(pair.inside()) + " " + stamp(pair.outside()));
    }
  }

  private static String stamp(FilePath file) {
    Optional<Stat> stat = Stat.of(file);
    return stat.isEmpty() ? ABSENT : stat.get().changed() + "/" + stat.get().size();
  }

  private static Optional<String> read(FilePath file) {
    try {
      return NoFollowFiles.read(file, MAX_SIZE).map(OsText::decode);
    } catch (IOException _) {
      return Optional.empty();
    }
  }

  private static void write(FilePath file, Optional<String> text) throws IOException {
    if (text.isPresent()) {
      NoFollowFiles.replace(file, OsText.encode(text.get()));
    } else {
      NoFollowDirs.remove(file);
    }
  }

  private void save(String name, String text) throws IOException {
    byte[] content = OsText.encode(text);
    FilePath version =
        exchange.record("replaced-memory").child(Sha256.hex(content).substring(0, 12));
    NoFollowFiles.replace(version.child(name), content);
  }

  /** The user's own lines get their keys back, and every other line loses its imports. */
  private String forOutside(String own, String users) {
    Map<String, String> originals = new HashMap<>();
    for (String line : users.split("\n", -1)) {
      originals.put(exchange.withPlaceholders(line), line);
    }
    StringJoiner lines = new StringJoiner("\n");
    for (String line : own.split("\n", -1)) {
      lines.add(originals.getOrDefault(line, withoutImports(line)));
    }
    return lines.toString();
  }

  /**
   * Puts a space after each "@" that could import a file from another folder. An agent outside
   * would read that file into a conversation, and the next run would be given the conversation.
   */
  static String withoutImports(String line) {
    return line.replaceAll(
        "(?<![A-Za-z0-9])@(?=[^\\sA-Za-z0-9]|\\S{0,4096}?(?:\\.\\.|[\\\\<&])|\\S{4096})", "@ ");
  }

  private static String union(String users, String own) {
    Set<String> known = new HashSet<>(users.lines().toList());
    String added =
        own.lines()
            .filter(line -> !known.contains(line))
            .map(line -> line + "\n")
            .collect(Collectors.joining());
    if (users.isEmpty() || added.isEmpty()) {
      return users.isEmpty() ? own : users;
    }
    return users + (users.endsWith("\n") ? "" : "\n") + added;
  }
}
