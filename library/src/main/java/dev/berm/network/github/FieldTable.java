package dev.berm.network.github;

import dev.berm.core.os.DataFile;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** The rows of graphql.txt, which explains views. */
final class FieldTable {
  private static final String SCALAR = "";

  /** For each view, its fields with their own views. */
  private static final Map<String, Map<String, String>> VIEWS = read();

  private FieldTable() {}

  private static Map<String, Map<String, String>> read() {
    Map<String, Map<String, String>> views = new HashMap<>();
    for (DataFile.Row row : DataFile.rows(FieldTable.class, "graphql.txt")) {
      for (String word : row.from(1)) {
        String[] parts = word.split(">", 2);
        String view = parts.length == 1 ? SCALAR : parts[1];
        views.computeIfAbsent(row.word(0), _ -> new HashMap<>()).put(parts[0], view);
        if (view.startsWith("[")) {
          String node = view.substring(1, view.length() - 1);
          String edge = node + "Edge";
          views.put(
              view,
              Map.of("nodes", node, "edges", edge, "pageInfo", "PageInfo", "totalCount", SCALAR));
          views
              .computeIfAbsent(edge, _ -> new HashMap<>())
              .putAll(Map.of("node", node, "cursor", SCALAR));
        }
      }
    }
    return Map.copyOf(views);
  }

  /** Whether a row has this word, with no view after it. */
  static boolean lists(String row, String word) {
    return SCALAR.equals(VIEWS.getOrDefault(row, Map.of()).get(word));
  }

  static boolean omits(String view, String field) {
    return lists(view, "-" + field);
  }

  static Optional<String> viewOfField(String view, String field) {
    return Optional.ofNullable(VIEWS.getOrDefault(view, Map.of()).get(field))
        .filter(found -> !found.equals(SCALAR));
  }

  static String viewOfFragment(String view, String type) {
    return lists(view, "..." + type) ? type : view;
  }
}
