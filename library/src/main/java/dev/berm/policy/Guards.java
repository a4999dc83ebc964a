package dev.berm.policy;

import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

/** The part of a run's file rules that its held changes need later: which paths are protected. */
public final class Guards {
  private final NavigableSet<FilePath> paths = new TreeSet<>();
  private final Set<FilePath> lifted = new TreeSet<>();
  private final Set<FilePath> gitFolders = new TreeSet<>();
  private final List<Glob> patterns = new ArrayList<>();

  private Guards() {}

  public static Guards of(FileView view) {
    Guards guards = new Guards();
    FileRules rules = view.rules();
    rules.wildcards().forEach(wildcard -> guards.patterns.add(wildcard.glob()));
    for (FilePath path : rules.paths()) {
      FileRule.Effect effect = rules.ruling(path).effect();
      if (effect == FileRule.Effect.PROTECT || effect == FileRule.Effect.HIDE) {
        if (path.withinAny(view.holding().roots())) {
          guards.paths.add(path);
        }
      } else if (effect == FileRule.Effect.WRITE && rules.hasDenialAt(path)) {
        guards.lifted.add(path);
      }
    }
    guards.gitFolders.addAll(view.git().folders());
    return guards;
  }

  /** Joins what {@link #describe} gave for each of some runs. */
  public static Guards read(List<?> described) {
    Guards guards = new Guards();
    for (Object item : described) {
      Map<?, ?> stored = (Map<?, ?>) item;
      guards.lifted.clear(); // only the latest run's word counts for these
      Map.of("paths", guards.paths, "lifted", guards.lifted, "git", guards.gitFolders)
          .forEach((key, set) ->
              Json.list(stored, key).forEach(path -> set.add(FilePath.of(path.toString()))));
      Json.list(stored, "patterns").forEach(glob -> guards.patterns.add(Glob.read((List<?>) glob)));
    }
    return guards;
  }

  public Map<String, Object> describe() {
    return Json.object(
        "paths",
        List.copyOf(paths),
        "lifted",
        List.copyOf(lifted),
        "git",
        List.copyOf(gitFolders),
        "patterns",
        patterns.stream().map(Glob::describe).toList());
  }

  /** Whether a rule protects this very path. A link also counts if it is on the way to one. */
  public boolean protects(FilePath path, boolean isLink) {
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
  public boolean lifts(FilePath path) {
    return !lifted.isEmpty() && lifted.contains(path);
  }

  /** The git folders that were there at launch, those of submodules and work trees included. */
  public Set<FilePath> gitFolders() {
    return Collections.unmodifiableSet(gitFolders);
  }

  /** Whether git would take a folder for a git folder, given a test for the names in it. */
  public static boolean looksBare(Predicate<String> has) {
    return has.test("HEAD") && (has.test("commondir") || (has.test("objects") && has.test("refs")));
  }
}
