package dev.berm.policy.files;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.RuleSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Shares a package cache, which may hold private code, only with a project that builds with it. */
final class BuildCaches {
  private static final RuleSource RULE =
      RuleSource.builtIn("package caches are shared, and changes stay private");

  /** A build file needs the cache if it contains the word. An empty word always matches. */
  private record Use(String cache, String word) {}

  private final FileRulesBuilder builder;
  private final Map<String, List<Use>> uses = new HashMap<>();
  private final Set<String> needed = new TreeSet<>();

  BuildCaches(FileRulesBuilder builder) {
    this.builder = builder;
    for (DataFile.Row row : DataFile.rows(BuildCaches.class, "caches.txt")) {
      for (String written : row.from(1)) {
        List<String> parts = OsText.split(written, '=');
        uses.computeIfAbsent(parts.getFirst(), _ -> new ArrayList<>())
            .add(new Use(row.word(0), parts.size() > 1 ? parts.getLast() : ""));
      }
    }
  }

  Set<String> buildFiles() {
    return uses.keySet();
  }

  void note(FilePath buildFile) {
    for (Use use : uses.getOrDefault(buildFile.name(), List.of())) {
      if (use.word.isEmpty()
          || (!needed.contains(use.cache) && OsText.ofFile(buildFile).contains(use.word))) {
        needed.add(use.cache);
      }
    }
  }

  void grant() {
    for (String cache : needed) {
      builder.grantIfSafe(builder.resolve(cache), FileRule.Effect.CACHE, RULE);
    }
  }
}
