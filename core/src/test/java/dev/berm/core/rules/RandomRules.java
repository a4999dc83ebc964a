package dev.berm.core.rules;

import dev.berm.core.os.FilePath;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;

/** Seeded file rules over a small tree, built with no settings and no scan. */
public final class RandomRules {
  private static final List<String> NAMES = List.of("a", "b", "c");
  private static final List<FileRule.Effect> EFFECTS = List.of(FileRule.Effect.values());
  private static final List<SettingSource> LAYERS =
      List.of(
          SettingSource.BUILT_IN,
          SettingSource.PROFILE,
          SettingSource.PROJECT,
          SettingSource.FLAG,
          SettingSource.MANDATORY);

  /** One rule and the path that it names. */
  public record Entry(FilePath path, FileRule rule) {}

  private RandomRules() {}

  /** A folder and every path of up to three names beneath it, parents first. */
  public static List<FilePath> paths(FilePath top) {
    List<FilePath> paths = new ArrayList<>(List.of(top));
    for (int i = 0; paths.size() < 1 + 3 + 9 + 27; i++) {
      for (String name : NAMES) {
        paths.add(paths.get(i).child(name));
      }
    }
    return paths;
  }

  /** Most rules are on one branch, so that they meet. No grant is mandatory. */
  public static List<Entry> entries(Random random, List<FilePath> paths) {
    FilePath leaf = paths.get(random.nextInt(paths.size()));
    List<FilePath> branch = paths.stream().filter(leaf::within).toList();
    List<Entry> entries = new ArrayList<>();
    for (int left = 1 + random.nextInt(8); left > 0; left--) {
      List<FilePath> from = random.nextInt(3) == 0 ? paths : branch;
      FileRule.Effect effect = EFFECTS.get(random.nextInt(EFFECTS.size()));
      boolean grant = rule(effect, SettingSource.FLAG).isGrant();
      SettingSource source = LAYERS.get(random.nextInt(LAYERS.size() - (grant ? 1 : 0)));
      entries.add(new Entry(from.get(random.nextInt(from.size())), rule(effect, source)));
    }
    return entries;
  }

  public static FileRule rule(FileRule.Effect effect, SettingSource source) {
    return new FileRule(effect, new RuleSource(effect + " by " + source, source, "test"));
  }

  public static FileRules of(List<Entry> entries) {
    NavigableMap<FilePath, List<FileRule>> named = new TreeMap<>();
    for (Entry entry : entries) {
      named.computeIfAbsent(entry.path(), _ -> new ArrayList<>()).add(entry.rule());
    }
    return new FileRules(named, new PatternRules(), RandomRules::remedy);
  }

  static Remedy remedy(Remedy.Kind kind, String value) {
    return new Remedy(kind.name(), value, Optional.empty(), "");
  }
}
