package dev.berm.workspace.gate;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.git.format.IndexEntry;
import dev.berm.git.format.ObjectFormat;
import dev.berm.git.format.Repository;
import dev.berm.git.format.StagedFiles;
import dev.berm.git.provenance.Blob;
import dev.berm.workspace.hidden.HiddenFiles;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Stops a commit inside from recording what only the sandbox sees: a hidden file's mask, or the old
 * version of a tracked file whose new version is held. Git writes each index to a lock file, and
 * aborts before committing if close() on that file fails.
 */
record IndexCheck(
    HeldTrackedFiles held,
    HiddenFiles hidden,
    KnownRepositories repositories,
    WriteReporter reporter) {
  private static final int MAX_SUBSTITUTE = 64 << 20;
  private static final String REVERT =
      "it would revert %s, whose new version is held for the user's consent; stage the other files by name";
  private static final String EMPTY =
      "it stages %s, which is hidden and only looks empty; leave that file out";
  private static final String REDACTED =
      "it stages %s, which is hidden and only shown without its secrets; leave that file out";
  private static final String SUBSTITUTE =
      "it stages the blank stand-in for %s, which is hidden; leave that file out";

  /** The index itself, and those from which a partial commit and a stash are made. */
  private static final List<String> INDEXES = List.of("index.lock", "next-index-", "index.stash.");

  /**
   * An entry that must not come into an index.
   *
   * @param id empty if the mistake is that the index has no entry
   * @param replacing tests the id in the current index; the entry is refused only if it replaces
   *     such an id
   */
  private record BadEntry(FilePath path, String id, Predicate<String> replacing, String reason) {}

  /** Whether a file is a new index that could stage a mask or revert a held file. */
  boolean concerns(FilePath path) {
    return path.name().endsWith(".lock")
        && INDEXES.stream().anyMatch(path.name()::startsWith)
        && !(hidden.masked().isEmpty() && held.isEmpty());
  }

  GateVerdict check(FilePath lock) {
    FilePath gitFolder = lock.parent();
    Optional<FilePath> top = concerns(lock) ? repositories.workTreeOf(gitFolder) : Optional.empty();
    if (top.isEmpty() || Stat.of(lock).filter(stat -> stat.size() > 0).isEmpty()) {
      return GateVerdict.DONE;
    }
    List<BadEntry> bad = badEntries(new Repository(top.get(), gitFolder, gitFolder));
    Map<FilePath, String> next = HeldTrackedFiles.staged(lock, top.get(), paths(bad));
    bad.removeIf(entry -> !next.getOrDefault(entry.path, "").equals(entry.id));
    Map<FilePath, String> now =
        HeldTrackedFiles.staged(gitFolder.child("index"), top.get(), paths(bad));
    for (BadEntry entry : bad) {
      if (entry.replacing.test(now.getOrDefault(entry.path, ""))) {
        return reporter.refusedInGit(
            lock, entry.reason.formatted(entry.path.relativeTo(top.get())));
      }
    }
    return GateVerdict.DONE;
  }

  private List<BadEntry> badEntries(Repository repository) {
    ObjectFormat format = repository.objectFormat();
    List<BadEntry> bad = masks(repository, format);
    for (HeldTrackedFiles.Entry file : held.within(repository.workTree())) {
      if (file.isCurrent(format)) {
        bad.add(new BadEntry(file.path(), file.old(), file.held()::contains, REVERT));
      }
    }
    return bad;
  }

  /** A program that ignores git's clean filters, as libgit2 does, would stage the masks. */
  private List<BadEntry> masks(Repository repository, ObjectFormat format) {
    Set<FilePath> files = new HashSet<>(hidden.masked());
    files.removeIf(path -> !path.within(repository.workTree()));
    List<BadEntry> bad = new ArrayList<>();
    if (files.isEmpty()) {
      return bad;
    }
    StagedFiles index = StagedFiles.of(repository, files);
    for (FilePath path : files) {
      bad.add(blank(path, 0, format, EMPTY));
      Optional<String> shown =
          hidden.shownAt(path).flatMap(Blob::read).map(blob -> blob.id(format));
      shown.ifPresent(id -> bad.add(new BadEntry(path, id, String::isEmpty, REDACTED)));
      int size = index.regularFile(path).map(IndexEntry::size).orElse(0);
      if (size > 0 && size <= MAX_SUBSTITUTE) {
        bad.add(blank(path, size, format, SUBSTITUTE));
      }
    }
    return bad;
  }

  private static BadEntry blank(FilePath path, int size, ObjectFormat format, String reason) {
    String blank = format.id("blob", HiddenFiles.substitute(size));
    return new BadEntry(path, blank, id -> !id.equals(blank), reason);
  }

  private static Set<FilePath> paths(List<BadEntry> bad) {
    return bad.stream().map(BadEntry::path).collect(Collectors.toSet());
  }
}
