package dev.berm.git.provenance;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.git.format.Commit;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.TreeEntry;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Reads commits and trees, verifying each object's hash. A missing object is an error, never an
 * absent path, since a sandbox can delete any object.
 */
final class Commits implements AutoCloseable {
  /** In commits, and in entries of trees. */
  private static final int MAX_CACHED = 50_000;

  private final GitObjects objects;
  private final Map<String, Commit> commits = new HashMap<>();
  private final Map<String, Map<String, TreeEntry>> trees = new HashMap<>();
  private int cachedEntries;

  Commits(List<FilePath> objectFolders) {
    this.objects = new GitObjects(objectFolders);
  }

  Optional<Commit> find(String id) {
    if (commits.size() > MAX_CACHED) {
      commits.clear();
    }
    // Refuse a tag: the id whose provenance is checked must be that of the commit that is read.
    return Optional.ofNullable(
        commits.computeIfAbsent(id, _ -> objects.exactCommit(id).orElse(null)));
  }

  Commit get(String id) throws IOException {
    return find(id).orElseThrow(() -> new IOException("cannot read commit " + id));
  }

  Map<String, TreeEntry> tree(String id) throws IOException {
    Map<String, TreeEntry> tree = trees.get(id);
    if (tree == null) {
      tree = objects.tree(id).orElseThrow(() -> new IOException("cannot read tree " + id));
      if (cachedEntries > MAX_CACHED) {
        trees.clear();
        cachedEntries = 0;
      }
      cachedEntries += tree.size();
      trees.put(id, tree);
    }
    return tree;
  }

  Optional<byte[]> blob(String id) {
    return objects.blob(id, Blob.MAX_SIZE);
  }

  /** Empty also for a folder or a gitlink. */
  Optional<Blob> blob(TreeEntry entry) {
    return Blob.kindOf(entry).flatMap(kind -> blob(entry.id()).map(bytes -> new Blob(kind, bytes)));
  }

  Optional<TreeEntry> entry(String commit, String path) throws IOException {
    TreeEntry entry = new TreeEntry(TreeEntry.FOLDER, get(commit).tree());
    for (String name : OsText.split(path, '/')) {
      entry = entry.mode() == TreeEntry.FOLDER ? tree(entry.id()).get(name) : null;
      if (entry == null) {
        return Optional.empty();
      }
    }
    return Optional.of(entry);
  }

  /** False also if the commit or one of its trees cannot be read. */
  boolean has(String commit, String path, Predicate<TreeEntry> wanted) {
    try {
      return entry(commit, path).filter(wanted).isPresent();
    } catch (IOException e) {
      return false;
    }
  }

  /** Whether a commit has at a path what none of its parents has there. */
  boolean changes(String commit, String path) throws IOException {
    Optional<TreeEntry> own = entry(commit, path);
    for (String parent : get(commit).parents()) {
      if (entry(parent, path).equals(own)) {
        return false;
      }
    }
    return true;
  }

  @Override
  public void close() {
    objects.close();
  }
}
