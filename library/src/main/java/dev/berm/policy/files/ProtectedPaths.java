package dev.berm.policy.files;

import dev.berm.core.os.FilePath;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.core.rules.Glob;
import dev.berm.core.rules.PatternRules;
import dev.berm.state.Json;
import dev.berm.state.StateFile;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** The protected paths of a run, in a form that is stored with its held changes. */
public final class ProtectedPaths {
  private final NavigableSet<FilePath> paths = new TreeSet<>();

  /** The paths that only a built-in glob protects, so that its exemptions apply in them. */
  private final NavigableSet<FilePath> matched = new TreeSet<>();

  private final Set<FilePath> overridden = new TreeSet<>();
  private final Set<FilePath> gitFolders = new TreeSet<>();
  private final NavigableSet<FilePath> remotes = new TreeSet<>();
  private final List<Glob> patterns = new ArrayList<>();

  /** The default patterns that hold at any depth, by the folder that they start from. */
  private final Map<FilePath, Set<String>> settingsNames = new TreeMap<>();

  private final List<Glob> settings = new ArrayList<>();
  private final List<Glob> exemptions = new ArrayList<>();

  private ProtectedPaths() {}

  public static ProtectedPaths of(FilePolicy files) {
    ProtectedPaths result = new ProtectedPaths();
    FileRules rules = files.rules();
    for (PatternRules.Entry denial : rules.patterns().all) {
      Glob glob = denial.glob();
      if (denial.rule().isDefaultProtection() && glob.startsAtAnyDepth()) {
        result.addSettings(glob);
      } else {
        result.patterns.add(glob);
      }
    }
    result.exemptions.addAll(rules.patterns().exemptions());
    for (FilePath path : rules.paths()) {
      FileRule.Effect effect = rules.effectiveRule(path).effect();
      if (effect == FileRule.Effect.PROTECT || effect == FileRule.Effect.HIDE) {
        if (path.withinAny(files.overlayRoots().roots())) {
          (rules.isProtectedByNameAlone(path) ? result.matched : result.paths).add(path);
        }
      } else if (effect == FileRule.Effect.WRITE && rules.hasDenialAt(path)) {
        result.overridden.add(path);
      }
    }
    result.gitFolders.addAll(files.git().folders());
    result.remotes.addAll(files.git().remotes());
    return result;
  }

  private void addSettings(Glob glob) {
    if (settingsNames.computeIfAbsent(glob.base(), _ -> new LinkedHashSet<>()).add(glob.tail())) {
      settings.add(glob);
    }
  }

  /** Joins what {@link #describe} gave for each of some runs. */
  public static ProtectedPaths read(List<?> described) {
    ProtectedPaths result = new ProtectedPaths();
    for (Object item : described) {
      Map<?, ?> stored = (Map<?, ?>) item;
      result.overridden.clear(); // only the latest run's overrides count
      result.paths.addAll(StateFile.paths(stored, "paths"));
      result.matched.addAll(StateFile.paths(stored, "matched"));
      result.overridden.addAll(StateFile.paths(stored, "lifted"));
      result.gitFolders.addAll(StateFile.paths(stored, "git"));
      result.remotes.addAll(StateFile.paths(stored, "remotes"));
      Json.list(stored, "patterns").forEach(glob -> result.patterns.add(readGlob((List<?>) glob)));
      result.exemptions.clear();
      Json.list(stored, "exempt").forEach(glob -> result.exemptions.add(readGlob((List<?>) glob)));
      for (Object row : Json.list(stored, "settings")) {
        List<?> words = (List<?>) row;
        FilePath root = FilePath.of(words.getFirst().toString());
        for (Object name : words.subList(1, words.size())) {
          result.addSettings(DefaultFileRules.settingsAnywhereIn(root, name.toString()));
        }
      }
    }
    return result;
  }

  public Map<String, Object> describe() {
    List<Object> rows = new ArrayList<>();
    settingsNames.forEach((root, names) -> {
      List<Object> row = new ArrayList<>(List.of(root));
      row.addAll(names);
      rows.add(row);
    });
    Map<String, Object> stored = Json.object("settings", rows);
    stored.put("exempt", exemptions.stream().map(ProtectedPaths::describeGlob).toList());
    stored.put("matched", List.copyOf(matched));
    stored.put("paths", List.copyOf(paths));
    stored.put("lifted", List.copyOf(overridden));
    stored.put("git", List.copyOf(gitFolders));
    stored.put("remotes", List.copyOf(remotes));
    stored.put("patterns", patterns.stream().map(ProtectedPaths::describeGlob).toList());
    return stored;
  }

  /** Whether a rule protects exactly this path, or for a link, any path beneath it. */
  public boolean protects(FilePath path, boolean isLink) {
    return covers(paths, patterns, path, isLink)
        || covers(matched, settings, path, isLink)
        || (isLink
            && (Glob.anyMatches(exemptions, path) || covers(remotes, List.of(), path, true)));
  }

  /** Whether git outside may push to exactly this path. */
  public boolean isRemote(FilePath path) {
    return remotes.contains(path);
  }

  private static boolean covers(
      NavigableSet<FilePath> paths, List<Glob> patterns, FilePath path, boolean isLink) {
    FilePath next = paths.ceiling(path);
    if (next != null && (isLink ? next.within(path) : next.equals(path))) {
      return true;
    }

    for (Glob pattern : patterns) {
      if (pattern.matches(path) || (isLink && pattern.leadsThrough(path))) {
        return true;
      }
    }
    return false;
  }

  /** Whether the user's write grant of exactly this path overrides a built-in denial. */
  public boolean isOverridden(FilePath path) {
    return !overridden.isEmpty() && overridden.contains(path);
  }

  /** Whether a path is ordinary although the folder that holds it is protected by default. */
  public boolean exempts(FilePath path) {
    return Glob.anyMatches(exemptions, path)
        && !covers(paths, patterns, path.parent(), false)
        && !isProtectedFromAbove(path.parent().parent());
  }

  private boolean isProtectedFromAbove(FilePath path) {
    return !path.isRoot()
        && !isOverridden(path)
        && (protects(path, false) || (!exempts(path) && isProtectedFromAbove(path.parent())));
  }

  /** The git folders that were there at launch, those of submodules and work trees included. */
  public Set<FilePath> gitFolders() {
    return Collections.unmodifiableSet(gitFolders);
  }

  private static Glob readGlob(List<?> stored) {
    List<String> words = stored.stream().map(Object::toString).toList();
    return new Glob(
        FilePath.of(words.get(0)), words.get(1), Set.copyOf(words.subList(2, words.size())), false);
  }

  private static List<Object> describeGlob(Glob glob) {
    List<Object> words =
        new ArrayList<>(List.of(glob.base(), (glob.startsAtAnyDepth() ? "**/" : "") + glob.tail()));
    words.addAll(glob.skipped());
    return words;
  }
}
