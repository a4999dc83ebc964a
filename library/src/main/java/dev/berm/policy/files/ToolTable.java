package dev.berm.policy.files;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.Glob;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads tools.txt, which describes each kind of row. */
final class ToolTable {
  private static final List<Map.Entry<String, String>> XDG =
      List.of(
          Map.entry("~/.config/", "$XDG_CONFIG_HOME/"),
          Map.entry("~/.local/share/", "$XDG_DATA_HOME/"),
          Map.entry("~/.local/state/", "$XDG_STATE_HOME/"),
          Map.entry("~/.cache/", "$XDG_CACHE_HOME/"));

  /** One tool's rows by their kind, each without its first word. */
  record Tool(Map<String, List<List<String>>> byKind) {
    List<List<String>> rows(String kind) {
      return byKind.getOrDefault(kind, List.of());
    }

    List<String> words(String kind) {
      List<String> words = new ArrayList<>();
      for (List<String> row : rows(kind)) {
        words.addAll(row);
      }
      return words;
    }
  }

  /**
   * @param usual where the tool looks when no variable is set
   * @param actual where the user has it, with its links unresolved
   */
  record Place(FilePath usual, FilePath actual) {}

  private ToolTable() {}

  static List<Tool> read() {
    List<Tool> tools = new ArrayList<>();
    for (DataFile.Row row : DataFile.rows(ToolTable.class, "tools.txt")) {
      if (row.word(0).equals("tool")) {
        tools.add(new Tool(new HashMap<>()));
      } else {
        tools
            .getLast()
            .byKind
            .computeIfAbsent(row.word(0), _ -> new ArrayList<>())
            .add(row.from(1));
      }
    }
    return tools;
  }

  /** Empty if the row has only a variable, and that is not set. */
  static List<Place> places(HostEnvironment host, List<String> row) {
    String first = row.getFirst();
    List<String> moves = new ArrayList<>(row);
    for (Map.Entry<String, String> xdg : XDG) {
      if (first.startsWith(xdg.getKey())) {
        moves.add(xdg.getValue().concat(first.substring(xdg.getKey().length())));
      }
    }
    FilePath usual = first.startsWith("$") ? null : FilePath.of(host.expand(first));
    FilePath actual = usual;
    for (String word : moves.reversed()) {
      int slash = word.concat("/").indexOf('/');
      String value =
          word.startsWith("$") ? host.variables().getOrDefault(word.substring(1, slash), "") : "";
      if (value.startsWith("/")) { // of a list, the first entry counts
        actual = FilePath.of(OsText.split(value, ':').getFirst().concat(word.substring(slash)));
      }
    }
    if (actual == null || usual == null || !usual.name().startsWith("*")) {
      return actual == null
          ? List.of()
          : List.of(new Place(usual == null ? actual : usual, actual));
    }
    List<Place> places = new ArrayList<>();
    for (FilePath file : matching(actual.parent(), actual.name())) {
      places.add(new Place(usual.parent().child(file.name()), file));
    }
    return places;
  }

  /** The paths in a folder that a pattern stands for. Those without a wildcard need not exist. */
  static List<FilePath> matching(FilePath folder, String pattern) {
    List<FilePath> found = List.of(folder);
    for (String part : OsText.split(pattern, '/')) {
      List<FilePath> next = new ArrayList<>();
      for (FilePath above : found) {
        if (!Glob.isPattern(part)) {
          next.add(above.child(part));
          continue;
        }
        for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(ResolvedPath.real(above))) {
          if (part.equals("*") || Glob.nameMatches(part, entry.name())) {
            next.add(above.child(entry.name()));
          }
        }
      }
      found = next;
    }
    return found;
  }
}
