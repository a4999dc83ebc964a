package dev.berm.policy;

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

/** The part of a run's file rules that its held changes need later: which paths are protected. */
public final class ProtectedPaths {
  private final NavigableSet<FilePath> paths = new TreeSet<>();

  /** The paths that only a default pattern protects, so that its exemptions hold in them. */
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

  public static ProtectedPaths of(FilePolicy view) {
    ProtectedPaths guards = new ProtectedPaths();
    FileRules rules = view.rules();
    for (PatternRules.Entry wildcard : rules.patterns().all) {
      Glob glob = wildcard.glob();
      if (wildcard.rule().isDefaultProtection() && glob.startsAtAnyDepth()) {
        guards.addSettings(glob);
      } else {
        guards.patterns.add(glob);
      }
    }
    guards.exemptions.addAll(rules.patterns().exemptions());
    for (FilePath path : rules.paths()) {
      FileRule.Effect effect = rules.effectiveRule(path).effect();
      if (effect == FileRule.Effect.PROTECT || effect == FileRule.Effect.HIDE) {
        if (path.withinAny(view.overlayRoots().roots())) {
          (rules.isProtectedByNameAlone(path) ? guards.matched : guards.paths).add(path);
        }
      } else if (effect == FileRule.Effect.WRITE && rules.hasDenialAt(path)) {
        guards.overridden.add(path);
      }
    }
    guards.gitFolders.addAll(view.git().folders());
    guards.remotes.addAll(view.git().remotes());
    return guards;
  }

  private void addSettings(Glob glob) {
    if (settingsNames.computeIfAbsent(glob.base(), _ -> new LinkedHashSet<>()).add(glob.tail())) {
      settings.add(glob);
    }
  }

  /** Joins what {@link #describe} gave for each of some runs. */
  public static ProtectedPaths read(List<?> described) {
    ProtectedPaths guards = new ProtectedPaths();
    for (Object item : described) {
      Map<?, ?> stored = (Map<?, ?>) item;
      guards.overridden.clear(); // only the latest run's word counts for these
      guards.paths.addAll(StateFile.paths(stored, "paths"));
      guards.matched.addAll(StateFile.paths(stored, "matched"));
      guards.overridden.addAll(StateFile.paths(stored, "lifted"));
      guards.gitFolders.addAll(StateFile.paths(stored, "git"));
      guards.remotes.addAll(StateFile.paths(stored, "remotes"));
      Json.list(stored, "patterns").forEach(glob -> guards.patterns.add(readGlob((List<?>) glob)));
      guards.exemptions.clear();
      Json.list(stored, "exempt").forEach(glob -> guards.exemptions.add(readGlob((List<?>) glob)));
      for (Object row : Json.list(stored, "settings")) {
        List<?> words = (List<?>) row;
        FilePath root = FilePath.of(words.getFirst().toString());
        for (Object name : words.subList(1, words.size())) {
          guards.addSettings(DefaultFileRules.settingsAnywhereIn(root, name.toString()));
        }
      }
    }
    return guards;
  }

  public Map<String, Object> describe() {
    List<Object> rows = new ArrayList<>();
    settingsNames.forEach((root, names) -> {
      List<Object> row = new ArrayList<>(List.of(root));
      row.addAll(names);
      rows.add(row);
    });
    return Json.object(
        "settings",
        rows,
        "exempt",
        exemptions.stream().map(ProtectedPaths::describeGlob).toList(),
        "matched",
        List.copyOf(matched),
        "paths",
        List.copyOf(paths),
        "lifted",
        List.copyOf(overridden),
        "git",
        List.copyOf(gitFolders),
        "remotes",
        List.copyOf(remotes),
        "patterns",
        patterns.stream().map(ProtectedPaths::describeGlob).toList());
  }

  /** Whether a rule protects this very path. A link also counts if it is on the way to one. */
  public boolean protects(FilePath path, boolean isLink) {
    return covers(paths, patterns, path, isLink)
        || covers(matched, settings, path, isLink)
        || (isLink
            && (Glob.anyMatches(exemptions, path) || covers(remotes, List.of(), path, true)));
  }

  /** Whether the host's git may push to this very path. */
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

  /** Whether the user made this very path writable, against a default. */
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
