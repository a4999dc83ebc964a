package dev.berm.policy;

import dev.berm.git.Repository;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;

/**
 * Protected paths that do not exist at launch. No mount can guard them, so Berm looks afterwards.
 */
public final class Vacancies {
  /** With {@code setAside}, what appears at the path would run on the host without any prompt. */
  public record Place(FilePath path, boolean setAside) {}

  private final FileRules rules;
  private final List<Place> places;
  private final List<Glob> patterns = new ArrayList<>();
  private final Clues clues;
  private final Set<FilePath> workTrees;
  private final List<Repository> repositories;

  Vacancies(FileDraft draft, Set<FilePath> workTrees, List<Repository> repositories) {
    this.rules = draft.rules();
    this.workTrees = workTrees;
    this.repositories = repositories;
    Map<FilePath, Place> byPath = new LinkedHashMap<>();
    for (Place place : draft.vacancies) {
      byPath.merge(place.path, place, (first, second) -> first.setAside ? first : second);
    }
    this.places = byPath.values().stream().filter(place -> isProtected(place.path)).toList();
    for (FileRules.Wildcard wildcard : draft.wildcards) {
      if (wildcard.rule().effect() == FileRule.Effect.PROTECT
          && draft.isInWritableGrant(wildcard.glob().base())) {
        patterns.add(wildcard.glob());
      }
    }
    DefaultFileRules.workRoots(draft)
        .forEach(root -> patterns.add(DefaultFileRules.anywhereIn(root, ".git")));
    this.clues = new Clues(patterns);
  }

  /** The paths that are known by name. */
  public List<Place> places() {
    return places;
  }

  /**
   * Searches for new matches of the protected patterns, new repositories, and folders that can no
   * longer be searched.
   */
  public NavigableSet<FilePath> search() {
    NavigableSet<FilePath> found = new TreeSet<>();
    Set<FilePath> visited = new HashSet<>();
    Deque<FilePath> folders = new ArrayDeque<>();
    patterns.forEach(pattern -> folders.push(pattern.base()));
    while (!folders.isEmpty()) {
      FilePath folder = folders.pop();
      if (visited.add(folder)
          && patterns.stream().anyMatch(pattern -> pattern.mayMatchBeneath(folder))) {
        visit(folder, folders, found);
      }
    }
    for (Repository repository : repositories) {
      for (FilePath folder : repository.gitFolders(found::add)) {
        if (!rules.paths().contains(folder.child("config"))
            && !Stat.exists(folder.child("commondir"))) {
          found.add(folder); // a submodule's, which "git submodule update" would take as it is
        }
      }
    }
    found.removeIf(path -> !rules.mayWrite(path).allowed() && !isProtected(path));
    return found;
  }

  private void visit(FilePath folder, Deque<FilePath> folders, Set<FilePath> found) {
    try {
      for (ExactFiles.Entry entry : ExactFiles.list(folder)) {
        if (clues.mayMatch(entry.name()) && isNew(folder, entry.name())) {
          found.add(folder.child(entry.name()));
        } else if (entry.kind() == Stat.Kind.FOLDER) {
          folders.push(folder.child(entry.name()));
        }
      }
    } catch (Errno e) {
      if (!e.isAbsence()) {
        found.add(folder);
      }
    }
  }

  private boolean isNew(FilePath folder, String name) {
    for (Glob pattern : patterns) {
      if (pattern.mayEndWith(name) && pattern.matches(folder.child(name))) {
        return name.equals(".git")
            ? !workTrees.contains(folder)
            : !rules.paths().contains(folder.child(name));
      }
    }
    return false;
  }

  private boolean isProtected(FilePath path) {
    return rules.ruling(path).effect() == FileRule.Effect.PROTECT;
  }
}
