package dev.berm.git.provenance;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Quantity;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.git.format.Commit;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.Repository;
import dev.berm.os.Ellipsis;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Names the commits that a run added to one repository and whose checkout would install, or remove,
 * a file that the host runs.
 */
record CommitReport(
    Repository repository,
    LocalHistory history,
    TrustedContent trusted,
    Predicate<FilePath> isProtected) {
  static final String ADVICE = ", which your own checkout would install unasked";
  private static final int MAX_COMMITS = 2000;
  private static final int MAX_SHOWN = 5;
  private static final List<String> LIST_COMMITS =
      OsText.split(
          "-c core.commitGraph=false rev-list --ignore-missing --branches --exclude=refs/* --all",
          ' ');

  List<String> lines(RunObjects added) throws IOException {
    Commits commits = history.commits;
    Optional<List<Commit>> known =
        added.list().map(ids -> ids.stream().flatMap(id -> commits.find(id).stream()).toList());
    if (known.isPresent() && known.get().stream().noneMatch(this::mayTouch)) {
      return List.of();
    }
    List<String> reachable;
    try {
      reachable = reachable(added);
    } catch (IOException e) {
      reachable = known.orElseThrow(() -> e).stream().map(Commit::id).toList();
    }
    List<String> lines = new ArrayList<>();
    for (String id : reachable.subList(0, Math.min(reachable.size(), MAX_COMMITS))) {
      line(id).map(TerminalEscaper::escape).ifPresent(lines::add);
    }
    if (reachable.size() > MAX_COMMITS) {
      String skipped = Quantity.count(reachable.size() - MAX_COMMITS, "older commit");
      String line = "did not check " + skipped + " that the run added to " + repository.workTree();
      lines.add(TerminalEscaper.escape(line));
    }
    return lines;
  }

  private boolean mayTouch(Commit commit) {
    try {
      return !protectedPaths(commit).isEmpty();
    } catch (IOException e) {
      return true;
    }
  }

  /** The run's commits that a branch or the HEAD of a work tree leads to, the newest first. */
  private List<String> reachable(RunObjects added) throws IOException {
    List<String> all = OsText.split(history.git.local(repository.gitFolder(), LIST_COMMITS), '\n');
    if (all.isEmpty()) {
      throw new IOException("git lists no commit");
    }
    List<String> ids = new ArrayList<>(all.stream().filter(id -> isAdded(id, added)).toList());
    // A forged "shallow" file hides a commit's parents from git.
    Set<String> seen = new LinkedHashSet<>(ids);
    for (int i = 0; i < Math.min(ids.size(), MAX_COMMITS); i++) {
      history.commits.find(ids.get(i)).stream()
          .flatMap(commit -> commit.parents().stream())
          .filter(parent -> isAdded(parent, added) && seen.add(parent))
          .forEach(ids::add);
    }
    return ids;
  }

  private static boolean isAdded(String id, RunObjects added) {
    return GitObjects.isId(id) && added.contains(id);
  }

  private Optional<String> line(String id) {
    String name = "commit " + id.substring(0, 8);
    try {
      Commit commit = history.commits.get(id);
      List<String> paths = new ArrayList<>();
      for (String path : protectedPaths(commit)) {
        FilePath file = repository.workTree().resolve(path);
        if (!isTrusted(id, path, file)) {
          paths.add(file.shownFrom(trusted.project().root()));
        }
      }
      if (paths.isEmpty()
          || history.remotes.anyBranch(repository.workTree(), branch -> branch.contains(id))) {
        return Optional.empty();
      }
      String changed = Ellipsis.join(paths, MAX_SHOWN);
      return Optional.of(name + " (" + commit.subject() + ") changes " + changed + ADVICE);
    } catch (IOException e) {
      return Optional.of(name + " could not be checked: " + e.getMessage());
    }
  }

  private List<String> protectedPaths(Commit commit) throws IOException {
    return ChangedPaths.of(
        history.commits, commit, path -> isProtected.test(repository.workTree().resolve(path)));
  }

  private boolean isTrusted(String commit, String path, FilePath file) throws IOException {
    Optional<Blob> content = history.commits.entry(commit, path).flatMap(history.commits::blob);
    return content.isPresent()
        && (trusted.isApprovedOrPresent(file, content.get())
            || trusted.isCommitted(file, content.get(), true));
  }
}
