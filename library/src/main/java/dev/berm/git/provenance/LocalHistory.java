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
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * One repository's commits, which of them no sandbox added, and its remotes. A commit is trusted by
 * its objects: a sandbox can forge refs and reflogs, but the gate sees each object that it adds.
 */
final class LocalHistory implements AutoCloseable {
  final FilePath commonFolder;
  final FilePath objectsFolder;
  final HostGit git;
  final Commits commits;
  final Remotes remotes;
  private final ObjectLog added;
  private final Map<String, Walk> walks = new HashMap<>();

  private record Walk(long stamp, Map<String, List<CandidateCommit>> candidates) {}

  LocalHistory(FilePath commonFolder, HostGit git, ProvenanceStore store, ObjectLog added) {
    this.commonFolder = commonFolder;
    this.objectsFolder = commonFolder.child("objects");
    this.git = git;
    this.added = added;
    this.commits = new Commits(List.of(objectsFolder));
    this.remotes = new Remotes(store, this);
  }

  /** Changes whenever the repository gains objects. */
  long stamp() {
    long stamp = 0;
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(objectsFolder)) {
      stamp += Stat.of(objectsFolder.child(entry.name())).map(Stat::changed).orElse(0L);
    }
    return stamp;
  }

  /** The commit at a work tree's HEAD. Git is run only if that is not in a loose ref. */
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

  boolean hasUsersCommit(String id) throws IOException {
    return commits.find(id).isPresent() && !added.lists(id);
  }

  boolean hasUsersBlob(String id) throws IOException {
    return commits.blob(id).isPresent() && !added.lists(id);
  }

  /**
   * Whether a commit that no sandbox added changes a path to a wanted entry. Merely containing it
   * is not enough: the user's commit on top of a sandbox's inherits everything in that one.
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
    CandidateCommit.Command log = arguments -> git.local(commonFolder, arguments);
    Walk walk = new Walk(stamp, CandidateCommit.walk(log, List.of("--all", "--reflog"), top));
    walks.put(top, walk);
    return introduces(walk, path, wanted);
  }

  private boolean introduces(Walk walk, String path, Predicate<TreeEntry> wanted) {
    for (CandidateCommit candidate : walk.candidates.getOrDefault(path, List.of())) {
      try {
        if (wanted.test(candidate.entry())
            && hasUsersCommit(candidate.commit())
            && commits.has(candidate.commit(), path, candidate.entry()::equals)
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
    remotes.close();
    commits.close();
  }
}
