package dev.berm.git.format;

import dev.berm.core.os.FilePath;
import java.io.IOException;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

/**
 * Questions about an index. A sandbox can write the index, so the answers are not trusted.
 *
 * <p>The methods take an index file, which may be a copy stored elsewhere, and the git folder that
 * it belongs to, whose config names the hash function.
 */
public final class GitIndex {

  private GitIndex() {}

  /** A wanted folder ends with a slash. An index that cannot be read tracks nothing. */
  static Set<String> tracked(FilePath gitFolder, Set<String> wanted) {
    List<String> folders = wanted.stream().filter(path -> path.endsWith("/")).toList();
    Predicate<String> filter =
        path ->
            wanted.contains(path)
                || (!folders.isEmpty() && folders.stream().anyMatch(path::startsWith));
    Set<String> tracked = new HashSet<>();
    for (IndexEntry entry : entries(gitFolder.child("index"), gitFolder, filter)) {
      tracked.add(entry.path());
      folders.stream().filter(entry.path()::startsWith).forEach(tracked::add);
    }
    tracked.retainAll(wanted);
    return tracked;
  }

  /** A hash of what is staged, without stat data. Empty if the index cannot be read. */
  public static Optional<String> digest(FilePath indexFile, FilePath gitFolder) {
    try (IndexReader index = new IndexReader(indexFile, gitFolder, List.of(), IndexReader.ALL)) {
      MessageDigest digest = ObjectFormat.SHA256.start();
      for (IndexEntry entry; (entry = index.next()) != null; ) {
        entry.addStagedTo(digest);
      }
      return Optional.of(HexFormat.of().formatHex(digest.digest()));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /** Whether the index's cache tree names a tree that a gc has since pruned. */
  public static boolean needsMissingTree(
      FilePath indexFile, FilePath gitFolder, GitObjects objects) {
    try {
      return IndexReader.cachedTrees(indexFile, gitFolder).stream().anyMatch(objects::lacks);
    } catch (IOException e) {
      return false;
    }
  }

  /** The ids of those paths that are staged without a conflict. */
  public static Map<String, String> blobs(
      FilePath indexFile, FilePath gitFolder, Set<String> paths) {
    Map<String, String> ids = new HashMap<>();
    for (IndexEntry entry : entries(indexFile, gitFolder, paths::contains)) {
      if (entry.stage() == 0) {
        ids.put(entry.path(), entry.id());
      }
    }
    return ids;
  }

  /**
   * The entries through which "git status" enters another repository and uses its config: each
   * gitlink as its path, and each sparse directory, which may contain gitlinks, as its path, a NUL
   * and its id. Empty if the index cannot be read.
   */
  public static Optional<Set<String>> gitlinks(FilePath indexFile, FilePath gitFolder) {
    return read(indexFile, gitFolder, new IndexParser.Filter(GitIndex::mayLeadToGitlink, _ -> true))
        .map(entries -> new TreeSet<>(entries.stream().map(GitIndex::gitlinkName).toList()));
  }

  private static boolean mayLeadToGitlink(int mode) {
    int type = mode & TreeEntry.TYPE_MASK;
    return type == TreeEntry.SUBMODULE || type == TreeEntry.FOLDER;
  }

  private static String gitlinkName(IndexEntry entry) {
    boolean isGitlink = (entry.mode() & TreeEntry.TYPE_MASK) == TreeEntry.SUBMODULE;
    return isGitlink ? entry.path() : entry.path() + '\0' + entry.id();
  }

  /** None if the index cannot be read. */
  static List<IndexEntry> entries(FilePath indexFile, FilePath gitFolder, Predicate<String> paths) {
    return read(indexFile, gitFolder, new IndexParser.Filter(_ -> true, paths)).orElse(List.of());
  }

  private static Optional<List<IndexEntry>> read(
      FilePath indexFile, FilePath gitFolder, IndexParser.Filter filter) {
    try (IndexReader index = new IndexReader(indexFile, gitFolder, List.of(), filter)) {
      List<IndexEntry> entries = new ArrayList<>();
      long expanded = 0;
      for (IndexEntry entry; (entry = index.next()) != null; ) {
        expanded += entry.nameLength();
        IndexParser.require(expanded <= IndexParser.MAX_SIZE);
        entries.add(entry);
      }
      return Optional.of(entries);
    } catch (IOException e) {
      return Optional.empty();
    }
  }
}
