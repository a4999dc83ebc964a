package dev.berm.policy;

import dev.berm.core.os.FilePath;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules.Wildcard;
import dev.berm.core.rules.Glob;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The denials that go by pattern, and the exceptions to the default ones. */
public final class PatternRules implements Iterable<Wildcard> {
  /** Folders directly inside a folder of settings that the folder's pattern does not cover. */
  public final List<Glob> exemptFolders = new ArrayList<>();

  /** The same for files. */
  final List<Glob> exemptFiles = new ArrayList<>();

  /** Folders of hooks that a tool generates and git ignores. */
  public final List<Glob> generated = new ArrayList<>();

  private final List<Wildcard> all = new ArrayList<>();
  private final Map<Glob, FileRule> rules = new HashMap<>();
  private final List<Wildcard> distinct = new ArrayList<>();
  private final Set<FilePath> bases = new HashSet<>();
  private final NamePrefilter prefilter = new NamePrefilter(List.of());

  void add(Wildcard wildcard) {
    all.add(wildcard);
    rules.put(wildcard.glob(), wildcard.rule());
    prefilter.add(wildcard.glob());
    Glob glob = wildcard.glob();
    if (!glob.isOneName() || !glob.ignoresCase() || bases.add(glob.base())) {
      distinct.add(wildcard);
    }
  }

  /** All of them, but for each folder only one of the default patterns that are a single name. */
  public List<Wildcard> distinctInReach() {
    return distinct;
  }

  @Override
  public Iterator<Wildcard> iterator() {
    return all.iterator();
  }

  /** The rules of the patterns that match this very path. */
  public List<FileRule> at(FilePath path) {
    List<FileRule> found = new ArrayList<>();
    for (Glob glob : prefilter.candidates(path.name())) {
      if (glob.matches(path)) {
        found.add(rules.get(glob));
      }
    }
    return found;
  }

  boolean mayMatch(String name) {
    return prefilter.mayMatch(name);
  }

  public boolean exempts(FilePath path) {
    return Glob.anyMatches(exemptFolders, path) || Glob.anyMatches(exemptFiles, path);
  }

  public List<Glob> exemptions() {
    List<Glob> both = new ArrayList<>(exemptFolders);
    both.addAll(exemptFiles);
    return both;
  }
}
