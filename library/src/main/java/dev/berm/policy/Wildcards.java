package dev.berm.policy;

import dev.berm.policy.FileRules.Wildcard;
import dev.berm.text.FilePath;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The denials that go by pattern, and the exceptions to the default ones. */
final class Wildcards implements Iterable<Wildcard> {
  /** Folders directly inside a folder of settings that the folder's pattern does not cover. */
  final List<Glob> exemptFolders = new ArrayList<>();

  /** The same for files. */
  final List<Glob> exemptFiles = new ArrayList<>();

  /** Folders of hooks that a tool generates and git ignores. */
  final List<Glob> generated = new ArrayList<>();

  private final List<Wildcard> all = new ArrayList<>();
  private final Map<Glob, FileRule> rules = new HashMap<>();
  private final List<Wildcard> distinct = new ArrayList<>();
  private final Set<FilePath> bases = new HashSet<>();
  private final Clues clues = new Clues(List.of());

  void add(Wildcard wildcard) {
    all.add(wildcard);
    rules.put(wildcard.glob(), wildcard.rule());
    clues.add(wildcard.glob());
    Glob glob = wildcard.glob();
    if (!glob.isOneName() || !glob.ignoresCase() || bases.add(glob.base())) {
      distinct.add(wildcard);
    }
  }

  /** All of them, but for each folder only one of the default patterns that are a single name. */
  List<Wildcard> distinctInReach() {
    return distinct;
  }

  @Override
  public Iterator<Wildcard> iterator() {
    return all.iterator();
  }

  /** The rules of the patterns that match this very path. */
  List<FileRule> at(FilePath path) {
    List<FileRule> found = new ArrayList<>();
    for (Glob glob : clues.candidates(path.name())) {
      if (glob.matches(path)) {
        found.add(rules.get(glob));
      }
    }
    return found;
  }

  boolean mayMatch(String name) {
    return clues.mayMatch(name);
  }

  boolean exempts(FilePath path) {
    return Glob.anyMatches(exemptFolders, path) || Glob.anyMatches(exemptFiles, path);
  }

  List<Glob> exemptions() {
    List<Glob> both = new ArrayList<>(exemptFolders);
    both.addAll(exemptFiles);
    return both;
  }
}
