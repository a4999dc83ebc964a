package dev.berm.policy.setup;

import static java.util.Objects.requireNonNull;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.Glob;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** The table agents.txt: each agent's layout, and the names and keys that all share. */
public final class SetupTable {
  public static final SetupTable TABLE = new SetupTable();

  private final Map<String, List<String>> words = new HashMap<>();
  private final List<DataFile.Row> packages = new ArrayList<>();
  private final List<DataFile.Row> keys = new ArrayList<>();
  private final List<SetupLayout> layouts = new ArrayList<>();

  private SetupTable() {
    for (DataFile.Row row : DataFile.rows(SetupTable.class, "agents.txt")) {

      if (row.word(0).equals("agent")) {
        layouts.add(new SetupLayout(row));
      } else if (!layouts.isEmpty()) {
        layouts.getLast().add(row);
      } else if (row.word(0).equals("package")) {
        packages.add(row);
      } else if (row.word(0).equals("key")) {
        keys.add(row);
      } else {
        words.computeIfAbsent(row.word(0), _ -> new ArrayList<>()).addAll(row.from(1));
      }
    }
  }

  private List<String> words(String kind) {
    return requireNonNull(words.get(kind));
  }

  public List<SetupLayout> layouts() {
    return Collections.unmodifiableList(layouts);
  }

  public SetupLayout layout(String name) {
    for (SetupLayout layout : layouts) {
      if (layout.name().equals(name)) {
        return layout;
      }
    }
    throw new IllegalArgumentException(name);
  }

  public boolean isScript(String name) {
    return endsWithAny(name, words("script"));
  }

  boolean isData(String name) {
    return endsWithAny(name, words("data"));
  }

  private static boolean endsWithAny(String name, List<String> endings) {
    int dot = name.lastIndexOf('.');
    return dot > 0 && endings.contains(name.substring(dot));
  }

  /** Whether a name suggests secrets, or a file that a script writes. */
  public boolean isSensitive(String name) {
    String lower = name.toLowerCase(Locale.ROOT);
    return name.startsWith(".") || words("sensitive").stream().anyMatch(lower::contains);
  }

  public boolean isManifest(String name) {
    return words("manifest").contains(name);
  }

  boolean marksForeignFolder(String name) {
    return words("foreign").contains(name);
  }

  /** The paths at which a folder may have its list of plugins. */
  public List<String> marketplaces() {
    return Collections.unmodifiableList(words("marketplace"));
  }

  /** The file that marks a script's package, then the package's other parts. May be empty. */
  public List<String> packageParts(String script) {
    for (DataFile.Row row : packages) {
      if (endsWithAny(script, OsText.split(row.word(1), ','))) {
        return row.from(2);
      }
    }
    return List.of();
  }

  public boolean isPackage(FilePath folder) {
    return packages.stream().anyMatch(row -> Stat.exists(folder.child(row.word(2))));
  }

  /** For the table's patterns, whose only wildcard is "*". Most names fail at one end, cheaply. */
  static boolean matches(String pattern, String name) {
    int head = pattern.indexOf('*');
    if (head < 0) {
      return pattern.equals(name);
    }
    int tail = pattern.length() - pattern.lastIndexOf('*') - 1;
    return name.length() >= head + tail
        && name.regionMatches(0, pattern, 0, head)
        && name.regionMatches(name.length() - tail, pattern, pattern.length() - tail, tail)
        && (head + tail + 1 == pattern.length() || Glob.nameMatches(pattern, name));
  }

  /** The kind that the table gives to a value, by its keys with dots between them. */
  Optional<String> meaningOf(String dottedKeys) {
    for (DataFile.Row row : keys) {
      for (String pattern : row.from(2)) {
        if (matches(pattern, dottedKeys)) {
          return Optional.of(row.word(1));
        }
      }
    }
    return Optional.empty();
  }
}
