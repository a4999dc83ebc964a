package dev.berm.git.format;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * What an index has for some files of a work tree. A sandbox can write it, so it is not trusted.
 */
public final class StagedFiles {
  private static final int S_IFREG = 0100000;
  private static final int ASSUME_UNCHANGED = 1 << 15;
  private static final int SKIP_WORK_TREE = 1 << 30;

  private final Repository repository;
  private final Optional<Stat> index;

  /** A path in conflict has several. */
  private final Map<String, List<IndexEntry>> entries = new HashMap<>();

  /** By the last name of each path. */
  private final Map<String, List<IndexEntry>> byName = new HashMap<>();

  /** Takes a test of paths within the work tree. An index that cannot be read has nothing. */
  public StagedFiles(Repository repository, Predicate<String> wanted) {
    this.repository = repository;
    FilePath folder = repository.gitFolder();
    this.index = Stat.of(folder.child("index"));
    for (IndexEntry entry : GitIndex.entries(folder.child("index"), folder, wanted)) {
      String name = entry.path().substring(entry.path().lastIndexOf('/') + 1);
      entries.computeIfAbsent(entry.path(), _ -> new ArrayList<>()).add(entry);
      byName.computeIfAbsent(name, _ -> new ArrayList<>()).add(entry);
    }
  }

  public static StagedFiles of(Repository repository, Set<FilePath> files) {
    Set<String> paths = new HashSet<>();
    files.forEach(file -> paths.add(file.relativeTo(repository.workTree())));
    return new StagedFiles(repository, paths::contains);
  }

  public boolean isCurrent() {
    return index.equals(Stat.of(repository.gitFolder().child("index")));
  }

  private List<IndexEntry> entriesOf(FilePath file) {
    return entries.getOrDefault(file.relativeTo(repository.workTree()), List.of());
  }

  /** The entry of a regular file that is staged without a conflict. */
  public Optional<IndexEntry> regularFile(FilePath file) {
    return entriesOf(file).stream()
        .filter(entry -> entry.stage() == 0 && (entry.mode() & TreeEntry.TYPE_MASK) == S_IFREG)
        .reduce((_, last) -> last);
  }

  public boolean tracks(FilePath file) {
    return !entriesOf(file).isEmpty();
  }

  /** Whether the entry is assume-unchanged or skip-worktree, as used to keep an edit local. */
  public boolean overlooks(FilePath file) {
    return tracks(file)
        && (entriesOf(file).getFirst().flags() & (ASSUME_UNCHANGED | SKIP_WORK_TREE)) != 0;
  }

  /** Compares size and mtime, which avoids reading the file and works with any clean filter. */
  public boolean isUnchanged(FilePath file, Stat stat) {
    return tracks(file)
        && entriesOf(file).getFirst().size() == stat.size()
        && entriesOf(file).getFirst().modified() == stat.modified();
  }

  /** Whether the index has a file of this name, in any folder. */
  public boolean hasName(String name) {
    return byName.containsKey(name);
  }

  /** Whether a staged file of this name has this content. A sandbox must know it to stage it. */
  public boolean holds(String name, byte[] content) {
    ObjectFormat format = repository.objectFormat();
    List<String> ids =
        List.of(format.id("blob", content), format.id("blob", withLineFeeds(content)));
    return byName.getOrDefault(name, List.of()).stream()
        .map(IndexEntry::id)
        .anyMatch(ids::contains);
  }

  /** What git stores of a text file when it converts line endings. */
  public static byte[] withLineFeeds(byte[] content) {
    return new String(content, ISO_8859_1).replace("\r\n", "\n").getBytes(ISO_8859_1);
  }

  /**
   * The staged versions of a file, as a checkout would write them. One that went through a filter,
   * as its size shows, is left out.
   */
  public List<byte[]> versions(FilePath file, int maxSize) {
    List<byte[]> versions = new ArrayList<>();
    if (!tracks(file)) {
      return versions;
    }
    try (GitObjects objects = new GitObjects(List.of(repository.commonFolder().child("objects")))) {
      for (IndexEntry entry : entriesOf(file)) {
        Optional<byte[]> stored = objects.blob(entry.id(), maxSize);
        stored.flatMap(blob -> asCheckedOut(blob, entry.size())).ifPresent(versions::add);
      }
    }
    return versions;
  }

  /** The size is that of the index entry, which is 0 if the entry is racily clean. */
  private static Optional<byte[]> asCheckedOut(byte[] blob, int size) {
    if (blob.length == size || (size == 0 && !OsText.isBinary(blob))) {
      return Optional.of(blob);
    }
    return Optional.of(new String(blob, ISO_8859_1).replace("\n", "\r\n").getBytes(ISO_8859_1))
        .filter(converted -> converted.length == size);
  }
}
