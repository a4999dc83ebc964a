package dev.berm.policy;

import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/**
 * Protected paths that do not exist at launch. No mount can guard them, so Berm looks afterwards.
 */
public final class Vacancies {
  private static final List<String> OBEYED_IF_BARE =
      List.of("HEAD", "config", "commondir", "hooks");

  private final FileRules rules;
  private final List<FilePath> places = new ArrayList<>();
  private final List<Glob> patterns = new ArrayList<>();
  private final Clues clues;
  private final Set<FilePath> workTrees;
  private final Set<FilePath> gitFolders;
  private final long launch = System.currentTimeMillis() * 1_000_000;

  Vacancies(FileDraft draft, FileRules rules, Set<FilePath> workTrees, Set<FilePath> gitFolders) {
    this.rules = rules;
    this.workTrees = workTrees;
    this.gitFolders = gitFolders;
    for (FilePath place : draft.vacancies) {
      // What appears directly in a git folder was filtered on its way there, or is the host's own.
      if (isProtected(place) && !gitFolders.contains(place.parent())) {
        places.add(place);
      }
    }
    for (FileRules.Wildcard wildcard : draft.wildcards) {
      if (wildcard.rule().effect() == FileRule.Effect.PROTECT
          && draft.isInWritableGrant(wildcard.glob().base())) {
        patterns.add(wildcard.glob());
      }
    }
    for (FilePath root : DefaultFileRules.workRoots(draft)) {
      patterns.add(DefaultFileRules.anywhereIn(root, ".git"));
      patterns.add(DefaultFileRules.anywhereIn(root, "HEAD"));
    }
    this.clues = new Clues(patterns);
  }

  /** The paths that are known by name. */
  public List<FilePath> places() {
    return List.copyOf(places);
  }

  /**
   * Searches what was written in place for new matches of the protected patterns, and for new
   * repositories. It offers each closed folder to {@code open} first.
   */
  public NavigableSet<FilePath> search(Holding holding, Consumer<FilePath> open) {
    NavigableSet<FilePath> found = new TreeSet<>();
    Set<FilePath> visited = new HashSet<>();
    Deque<FilePath> folders = new ArrayDeque<>(holding.direct());
    patterns.forEach(pattern -> folders.push(pattern.base()));
    while (!folders.isEmpty()) {
      FilePath folder = folders.pop();
      if (visited.add(folder)
          && !holding.holds(folder)
          && !gitFolders.contains(folder)
          && patterns.stream().anyMatch(pattern -> pattern.mayMatchBeneath(folder))) {
        if (Stat.of(folder).filter(stat -> (stat.mode() & 0500) != 0500).isPresent()
            && rules.mayWrite(folder).allowed()) {
          open.accept(folder);
        }
        visit(folder, folders, found);
      }
    }
    found.removeIf(path -> !rules.mayWrite(path).allowed() && !isProtected(path));
    return found;
  }

  private void visit(FilePath folder, Deque<FilePath> folders, Set<FilePath> found) {
    for (ExactFiles.Entry entry : ExactFiles.listIfPossible(folder)) {
      if (entry.name().equals("HEAD") && entry.kind() != Stat.Kind.FOLDER) {
        if (isNewBare(folder)) {
          found.add(folder);
        }
      } else if (clues.mayMatch(entry.name())
          && !entry.name().equals("HEAD")
          && isNew(folder, entry.name())) {
        found.add(folder.child(entry.name()));
      } else if (entry.kind() == Stat.Kind.FOLDER) {
        folders.push(folder.child(entry.name()));
      }
    }
  }

  private boolean isNewBare(FilePath folder) {
    return Guards.looksBare(name -> Stat.exists(folder.child(name)))
        && OBEYED_IF_BARE.stream()
            .anyMatch(name ->
                Stat.of(folder.child(name)).filter(stat -> stat.changed() >= launch).isPresent());
  }

  private boolean isNew(FilePath folder, String name) {
    for (Glob pattern : patterns) {
      if (pattern.mayEndWith(name) && pattern.matches(folder.child(name))) {
        return name.equals(".git")
            ? !workTrees.contains(folder) && !gitFolders.contains(folder.child(name))
            : !rules.paths().contains(folder.child(name));
      }
    }
    return false;
  }

  private boolean isProtected(FilePath path) {
    return rules.ruling(path).effect() == FileRule.Effect.PROTECT;
  }
}
