package dev.berm.workspace.gate;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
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
 * Keeps a commit from inside from taking what the sandbox sees for what the user has: the stand-in
 * of a hidden file, or the old version of a tracked file whose new one is held. Git writes each
 * index to a lock file, and gives up if closing that fails, before it has made any commit.
 */
record IndexCheck(
    HeldTrackedFiles held,
    HiddenFiles hidden,
    KnownRepositories repositories,
    WriteReporter notices) {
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
   * @param id empty for the lack of an entry
   * @param replacing the present entries in whose place it would do harm
   */
  private record Mistake(FilePath path, String id, Predicate<String> replacing, String reason) {}

  /** Whether a file is an index in the making that could stage something wrong. */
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
    List<Mistake> mistakes = possibleMistakes(new Repository(top.get(), gitFolder, gitFolder));
    Map<FilePath, String> next = HeldTrackedFiles.staged(lock, top.get(), paths(mistakes));
    mistakes.removeIf(mistake -> !next.getOrDefault(mistake.path, "").equals(mistake.id));
    Map<FilePath, String> now =
        HeldTrackedFiles.staged(gitFolder.child("index"), top.get(), paths(mistakes));
    return mistakes.stream()
        .filter(mistake -> mistake.replacing.test(now.getOrDefault(mistake.path, "")))
        .findFirst()
        .map(mistake ->
            notices.refusedInGit(
                lock, mistake.reason.formatted(mistake.path.relativeTo(top.get()))))
        .orElse(GateVerdict.DONE);
  }

  private List<Mistake> possibleMistakes(Repository repository) {
    ObjectFormat format = repository.objectFormat();
    List<Mistake> mistakes = masks(repository, format);
    for (HeldTrackedFiles.Entry file : held.within(repository.workTree())) {
      if (file.isCurrent(format)) {
        mistakes.add(new Mistake(file.path(), file.old(), file.held()::contains, REVERT));
      }
    }
    return mistakes;
  }

  /** A program that ignores git's clean filters, as libgit2 does, would stage the masks. */
  private List<Mistake> masks(Repository repository, ObjectFormat format) {
    Set<FilePath> files = new HashSet<>(hidden.masked());
    files.removeIf(path -> !path.within(repository.workTree()));
    List<Mistake> mistakes = new ArrayList<>();
    if (files.isEmpty()) {
      return mistakes;
    }
    StagedFiles index = StagedFiles.of(repository, files);
    for (FilePath path : files) {
      mistakes.add(blank(path, 0, format, EMPTY));
      hidden
          .shownAt(path)
          .flatMap(Blob::read)
          .ifPresent(shown ->
              mistakes.add(new Mistake(path, shown.id(format), String::isEmpty, REDACTED)));
      index
          .regularFile(path)
          .filter(old -> old.size() > 0 && old.size() <= MAX_SUBSTITUTE)
          .ifPresent(old -> mistakes.add(blank(path, old.size(), format, SUBSTITUTE)));
    }
    return mistakes;
  }

  private static Mistake blank(FilePath path, int size, ObjectFormat format, String reason) {
    String blank = format.id("blob", HiddenFiles.standIn(size));
    return new Mistake(path, blank, id -> !id.equals(blank), reason);
  }

  private static Set<FilePath> paths(List<Mistake> mistakes) {
    return mistakes.stream().map(Mistake::path).collect(Collectors.toSet());
  }
}
