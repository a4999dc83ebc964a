package dev.berm.git.format;

import dev.berm.core.os.Digest;
import dev.berm.core.os.FilePath;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * The files that a repository tracks. The sandbox can write the index, so it is only a claim.
 *
 * <p>The static methods take an index file, which may be a copy that lies elsewhere, and the git
 * folder that it is meant for, whose config names the hash function.
 */
public final class GitIndex {
  private static final int TYPE = 0170000;
  private static final int GITLINK = 0160000;
  private static final int FILE = 0100000;
  private static final int FOLDER = 0040000;

  /** A regular file as git last saw it in the work tree. The size is 0 if git is not sure. */
  public record Staged(String id, long size, boolean executable) {}

  private final Map<String, Staged> files = new HashMap<>();
  private final Map<String, String> blobs = new HashMap<>();

  private GitIndex() {}

  /**
   * Keeps the wanted paths only; a folder ends with a slash. An index that cannot be read tracks
   * nothing.
   */
  static GitIndex read(FilePath gitFolder, Set<String> wanted) {
    GitIndex index = new GitIndex();
    List<String> folders = wanted.stream().filter(path -> path.endsWith("/")).toList();
    IndexParser.Filter filter =
        (path, _) ->
            wanted.contains(path)
                || (!folders.isEmpty() && folders.stream().anyMatch(path::startsWith));
    for (IndexEntry entry :
        entries(gitFolder.child("index"), gitFolder, filter).orElse(List.of())) {
      String path = entry.path();
      if (wanted.contains(path)) {
        index.blobs.put(path, entry.id());
        if ((entry.mode() & TYPE) == FILE && entry.stage() == 0) {
          index.files.put(
              path,
              new Staged(
                  entry.id(), Integer.toUnsignedLong(entry.size()), (entry.mode() & 0100) != 0));
        }
      }
      for (int slash = path.indexOf('/'); slash >= 0; slash = path.indexOf('/', slash + 1)) {
        index.blobs.put(path.substring(0, slash + 1), "");
      }
    }
    return index;
  }

  /** A hash of what is staged, which a mere refresh keeps. Empty if the index cannot be read. */
  public static Optional<String> digest(FilePath indexFile, FilePath gitFolder) {
    try (IndexReader index = new IndexReader(indexFile, gitFolder, List.of(), IndexReader.ALL)) {
      MessageDigest digest = Digest.start("SHA-256");
      for (IndexEntry entry; (entry = index.next()) != null; ) {
        entry.addStagedTo(digest);
      }
      return Optional.of(HexFormat.of().formatHex(digest.digest()));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /** Whether the index notes a tree that a gc has pruned since it was written. */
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
    for (IndexEntry entry :
        entries(indexFile, gitFolder, (path, _) -> paths.contains(path)).orElse(List.of())) {
      if (entry.stage() == 0) {
        ids.put(entry.path(), entry.id());
      }
    }
    return ids;
  }

  /**
   * The entries through which "git status" enters another repository and obeys its config: each
   * gitlink as its path, and each folder of a sparse index, which may hold gitlinks, as its path, a
   * NUL and its id. Empty if the index cannot be read.
   */
  public static Optional<Set<String>> doors(FilePath indexFile, FilePath gitFolder) {
    return entries(indexFile, gitFolder, new Doors()).map(GitIndex::names);
  }

  private static final class Doors implements IndexParser.Filter {
    @Override
    public boolean mayWant(int mode) {
      return (mode & TYPE) == GITLINK || (mode & TYPE) == FOLDER;
    }

    @Override
    public boolean wants(String path, int mode) {
      return mayWant(mode);
    }
  }

  private static Set<String> names(List<IndexEntry> doors) {
    Set<String> names = new TreeSet<>();
    for (IndexEntry door : doors) {
      names.add((door.mode() & TYPE) == GITLINK ? door.path() : door.path() + '\0' + door.id());
    }
    return names;
  }

  static Optional<List<IndexEntry>> entries(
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

  static boolean usesSha256(FilePath gitFolder) {
    FilePath common =
        gitFolder.resolve(HostEnvironment.textOf(gitFolder.child("commondir")).strip());
    List<String> formats =
        ConfigParser.values(HostEnvironment.textOf(common.child("config")))
            .get("extensions.objectformat");
    return formats != null && formats.getLast().equals("sha256");
  }

  public Optional<Staged> staged(String path) {
    return Optional.ofNullable(files.get(path));
  }

  public boolean tracks(String path) {
    return blobs.containsKey(path);
  }
}
