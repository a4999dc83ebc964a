package dev.berm.mirror;

import dev.berm.git.GitConfig;
import dev.berm.git.GitIndex;
import dev.berm.git.Repository;
import dev.berm.git.SafeConfig;
import dev.berm.host.Host;
import dev.berm.host.Trail;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Judges the gitlinks that an index adds. The host's "git status" enters the repository at each,
 * and obeys its config.
 */
final class Doors {
  private static final int MAX_DEPTH = 8;

  private final Host host;
  private final Terms terms;

  Doors(Host host, Terms terms) {
    this.host = host;
    this.terms = terms;
  }

  /** Why an index may not go to the host now. While the sandbox lives, no new door may. */
  Optional<String> objection(String name, byte[] index, Phase phase) {
    FilePath gitFolder = terms.folder().resolve(name).parent();
    Optional<Set<String>> doors = GitIndex.doors(index, gitFolder);
    if (doors.isEmpty()) {
      return Optional.of("Berm cannot read it");
    }
    Set<String> added = new TreeSet<>(doors.get());
    if (!added.isEmpty()) {
      added.removeAll(GitIndex.doors(gitFolder.child("index"), gitFolder).orElse(Set.of()));
    }
    String known = terms.gitFolders().getOrDefault(Terms.parent(name), "");
    for (String door : added) {
      if (!known.isEmpty() && terms.workTrees().contains(FilePath.of(known).resolve(door))) {
        continue;
      }
      Optional<FilePath> top =
          known.isEmpty() ? workTreeOf(gitFolder) : Optional.of(FilePath.of(known));
      if (phase == Phase.RUNNING
          || phase == Phase.ENDED
          || top.isEmpty()
          || !isHarmless(top.get(), door, phase, 0)) {
        return Optional.of(
            "it stages "
                + door.split("\0", 2)[0]
                + ", where the host's git could find something to run");
      }
    }
    return Optional.empty();
  }

  private Optional<FilePath> workTreeOf(FilePath gitFolder) {
    String linked = Host.textOf(gitFolder.child("gitdir")).strip();
    return Stat.exists(gitFolder.child("commondir"))
        ? Optional.of(Trail.of(gitFolder, linked).real().parent())
        : namedWorkTree(new Repository(gitFolder, gitFolder, gitFolder));
  }

  private Optional<FilePath> namedWorkTree(Repository repository) {
    return repository
        .config(host)
        .get("core.worktree")
        .map(value -> Trail.of(repository.gitFolder(), value).real());
  }

  /** Looks for itself, since the sweep skips some folders, and after a kill there was none. */
  private boolean isHarmless(FilePath top, String door, Phase phase, int depth) {
    int end = door.indexOf(0);
    FilePath inner = Trail.of(top, end < 0 ? door : door.substring(0, end)).real();
    if (end >= 0) { // a folder of a sparse index, which is absent unless something was put there
      return phase == Phase.SWEPT || isAbsent(inner);
    }
    if (isAbsent(inner.child(".git"))) {
      return true;
    }
    Repository repository = Repository.at(inner).orElse(null);
    if (repository == null || depth > MAX_DEPTH || !runsNothing(repository)) {
      return false;
    }
    FilePath index = repository.gitFolder().child("index");
    return isAbsent(index)
        || GitIndex.doors(index, repository.gitFolder())
            .filter(
                doors -> doors.stream().allMatch(next -> isHarmless(inner, next, phase, depth + 1)))
            .isPresent();
  }

  /** Behind a closed folder a path only seems absent. */
  private static boolean isAbsent(FilePath path) {
    FilePath at = Stat.nearestExisting(path);
    return !at.equals(path) && !ExactFiles.isClosed(at);
  }

  private boolean runsNothing(Repository repository) {
    FilePath workTree = repository.workTree();
    if (namedWorkTree(repository).filter(named -> !named.equals(workTree)).isPresent()) {
      return false;
    }
    // The user's own settings can name a file in whichever work tree git is in.
    for (GitConfig config : List.of(GitConfig.global(host, _ -> true), repository.config(host))) {
      for (String key : List.of("core.hookspath", "core.fsmonitor")) {
        for (String value : config.all(key)) {
          FilePath named = config.path(workTree, value);
          if (named.within(workTree) && !isAbsent(named)) {
            return false;
          }
        }
      }
    }
    FilePath common = repository.commonFolder();
    // What the sandbox wrote to the project's own config and hooks has been filtered already.
    return (common.equals(terms.folder())
            || (isPlain(common.child("config")) && hasNoHooks(common)))
        && isPlain(repository.gitFolder().child("config.worktree"));
  }

  /** Here git reads the sandbox's own text, so only the plainest syntax will do. */
  private static boolean isPlain(FilePath config) {
    try {
      String text = Ledger.config(config);
      return OsText.split(text, '\n').stream()
              .allMatch(line ->
                  line.matches("\\[\\w+( \"[^\\\\\"\\p{Cc}]*\")?]|\t[\\w-]+ = [^\\\\\\p{Cc}]*"))
          && SafeConfig.carry("", text, "", _ -> true, true).refused().isEmpty();
    } catch (IOException e) {
      return false;
    }
  }

  private static boolean hasNoHooks(FilePath gitFolder) {
    try {
      return ExactFiles.list(gitFolder.child("hooks")).stream()
          .allMatch(entry -> entry.name().endsWith(".sample"));
    } catch (Errno e) {
      return e.isAbsence();
    }
  }
}
