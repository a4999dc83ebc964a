package dev.berm.git.provenance;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.TreeEntry;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** One repository's commits, and which of them no sandbox added. */
final class LocalHistory implements AutoCloseable {
  private final FilePath commonFolder;
  private final HostGit git;
  private final ObjectLog added;
  private final Commits commits;
  private final Map<String, Walk> walks = new HashMap<>();

  private record Walk(long stamp, Map<String, List<CandidateCommit>> candidates) {}

  LocalHistory(FilePath commonFolder, HostGit git, ObjectLog added) {
    this.commonFolder = commonFolder;
    this.git = git;
    this.added = added;
    this.commits = new Commits(List.of(objectsFolder()));
  }

  FilePath commonFolder() {
    return commonFolder;
  }

  FilePath objectsFolder() {
    return commonFolder.child("objects");
  }

  Commits commits() {
    return commits;
  }

  /** Changes whenever the repository gains objects. */
  long stamp() {
    long stamp = 0;
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(objectsFolder())) {
      stamp += Stat.of(objectsFolder().child(entry.name())).map(Stat::changed).orElse(0L);
    }
    return stamp;
  }

  /** The commit that a work tree is on. Most often, no process is needed for it. */
  String head(FilePath gitFolder, UnaryOperator<FilePath> view) throws IOException {
    String head = OsText.ofFile(view.apply(gitFolder.child("HEAD"))).strip();
    String name = "HEAD";
    if (head.startsWith("ref: refs/heads/") && !head.endsWith("/.invalid")) { // as with reftable
      name = head.substring("ref: ".length());
      head = OsText.ofFile(view.apply(commonFolder.resolve(name))).strip();
    }
    return GitObjects.isId(head)
        ? head
        : git.local(gitFolder, List.of("rev-parse", "--verify", name)).strip();
  }

  boolean hasOwnCommit(String id) throws IOException {
    return commits.find(id).isPresent() && !added.lists(id);
  }

  boolean hasOwnBlob(String id) throws IOException {
    return commits.blob(id).isPresent() && !added.lists(id);
  }

  /**
   * Whether a commit that no sandbox added gives a path a wanted entry. To have it is not enough:
   * the user's commit on top of a sandbox's has all that the sandbox put there.
   */
  boolean introduces(String path, Predicate<TreeEntry> wanted) {
    String top = CandidateCommit.top(path);
    Walk known = walks.get(top);
    if (known != null && introduces(known, path, wanted)) {
      return true;
    }
    long stamp = stamp();
    if (known != null && known.stamp == stamp) {
      return false;
    }
    Walk walk =
        new Walk(
            stamp,
            CandidateCommit.walk(
                arguments -> git.local(commonFolder, arguments),
                List.of("--all", "--reflog"),
                top));
    walks.put(top, walk);
    return introduces(walk, path, wanted);
  }

  private boolean introduces(Walk walk, String path, Predicate<TreeEntry> wanted) {
    for (CandidateCommit candidate : walk.candidates.getOrDefault(path, List.of())) {
      try {
        if (wanted.test(candidate.entry())
            && hasOwnCommit(candidate.commit())
            && commits.entry(candidate.commit(), path).equals(Optional.of(candidate.entry()))
            && commits.changes(candidate.commit(), path)) {
          return true;
        }
      } catch (IOException _) {
        // This one cannot be verified, but another may.
      }
    }
    return false;
  }

  @Override
  public void close() {
    commits.close();
  }
}
