package dev.berm.core.rules;

import dev.berm.core.os.FilePath;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The file denials that go by glob, and the exemptions from the built-in ones. */
public final class PatternRules {
  /** A denial of every path that a glob matches. */
  public record Entry(Glob glob, FileRule rule) {}

  /** Ordinary folders directly inside a protected one, such as .claude/worktrees. */
  public final List<Glob> exemptFolders = new ArrayList<>();

  public final List<Glob> exemptFiles = new ArrayList<>();

  /** Folders of hooks that a tool generates and git ignores. */
  public final List<Glob> generated = new ArrayList<>();

  public final List<Entry> all = new ArrayList<>();

  /**
   * Like {@link #all}, but of the built-in one-name globs, which enter the same folders, one per
   * base.
   */
  public final List<Entry> distinct = new ArrayList<>();

  public final GlobIndex<FileRule> index = new GlobIndex<>();
  private final Set<FilePath> bases = new HashSet<>();

  public void add(Glob glob, FileRule rule) {
    Entry entry = new Entry(glob, rule);
    all.add(entry);
    index.add(glob, rule);
    if (!glob.isOneName() || !glob.ignoresCase() || bases.add(glob.base())) {
      distinct.add(entry);
    }
  }

  public boolean exempts(FilePath path) {
    return Glob.anyMatches(exemptFolders, path) || Glob.anyMatches(exemptFiles, path);
  }

  public List<Glob> exemptions() {
    List<Glob> both = new ArrayList<>(exemptFolders);
    both.addAll(exemptFiles);
    return both;
  }

  /** The entries that are exempt in each folder that a pattern matches. "*" stands for all. */
  public List<String> exemptNames(Entry entry) {
    List<String> names = new ArrayList<>();
    for (Glob exemption : exemptions()) {
      if (entry.rule.isDefaultProtection()
          && entry.glob.startsAtAnyDepth()
          && exemption.base().equals(entry.glob.base())
          && String.join("/", exemption.leadingParts()).equals(entry.glob.tail())) {
        names.add(exemption.lastPart());
      }
    }
    return names;
  }

  public boolean isGenerated(FilePath folder) {
    return Glob.anyMatches(generated, folder);
  }
}
