package dev.berm.git.provenance;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.TreeEntry;
import java.io.IOException;
import java.util.List;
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
  private final CommitSearch search;

  LocalHistory(FilePath commonFolder, HostGit git, ProvenanceStore store, ObjectLog added) {
    this.commonFolder = commonFolder;
    this.objectsFolder = commonFolder.child("objects");
    this.git = git;
    this.added = added;
    this.commits = new Commits(List.of(objectsFolder));
    this.remotes = new Remotes(store, this);
    CommitSearch.Command log = arguments -> git.local(commonFolder, arguments);
    this.search = new CommitSearch(log, List.of("--all", "--reflog"), commits, this::stamp);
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
    return search.finds(path, wanted, id -> hasUsersCommit(id) && commits.changes(id, path));
  }

  @Override
  public void close() {
    remotes.close();
    commits.close();
  }
}
