package dev.berm.workspace.gate;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitIndex;
import dev.berm.git.format.Repository;
import dev.berm.git.provenance.Blob;
import dev.berm.workspace.hidden.HiddenFiles;
import java.util.ArrayList;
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
  private static final int MAX_STAND_IN = 64 << 20;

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
    boolean sha256 = repository.usesSha256();
    List<Mistake> mistakes = standIns(repository, sha256);
    for (HeldTrackedFiles.Entry file : held.within(repository.workTree())) {
      if (file.isCurrent(sha256)) {
        mistakes.add(
            new Mistake(
                file.path(),
                file.old(),
                file.held()::contains,
                "it would revert %s, whose new version is held for the user's consent; stage the other files by name"));
      }
    }
    return mistakes;
  }

  /** A program that ignores git's clean filters, as libgit2 does, would stage these. */
  private List<Mistake> standIns(Repository repository, boolean sha256) {
    FilePath top = repository.workTree();
    Set<String> names =
        hidden.masked().stream()
            .filter(path -> path.within(top))
            .map(path -> path.relativeTo(top))
            .collect(Collectors.toSet());
    List<Mistake> mistakes = new ArrayList<>();
    if (names.isEmpty()) {
      return mistakes;
    }
    GitIndex index = repository.index(names);
    for (String name : names) {
      FilePath path = top.resolve(name);
      mistakes.add(
          standIn(
              path,
              0,
              sha256,
              "it stages %s, which is hidden and only looks empty; leave that file out"));
      hidden
          .shownAt(path)
          .flatMap(Blob::read)
          .ifPresent(shown ->
              mistakes.add(
                  new Mistake(
                      path,
                      shown.id(sha256),
                      String::isEmpty,
                      "it stages %s, which is hidden and only shown without its secrets; leave that file out")));
      index
          .staged(name)
          .filter(old -> old.size() > 0 && old.size() <= MAX_STAND_IN)
          .ifPresent(old ->
              mistakes.add(
                  standIn(
                      path,
                      (int) old.size(),
                      sha256,
                      "it stages the blank stand-in for %s, which is hidden; leave that file out")));
    }
    return mistakes;
  }

  private static Mistake standIn(FilePath path, int size, boolean sha256, String reason) {
    String blank = new Blob(Blob.Kind.FILE, HiddenFiles.standIn(size)).id(sha256);
    return new Mistake(path, blank, id -> !id.equals(blank), reason);
  }

  private static Set<FilePath> paths(List<Mistake> mistakes) {
    return mistakes.stream().map(Mistake::path).collect(Collectors.toSet());
  }
}
