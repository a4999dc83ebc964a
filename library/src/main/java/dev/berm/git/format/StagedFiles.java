package dev.berm.git.format;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.os.Digest;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** What an index has for some files of a work tree. The sandbox can write it, so it is a claim. */
public final class StagedFiles {
  private static final int ASSUME_UNCHANGED = 1 << 15;
  private static final int SKIP_WORK_TREE = 1 << 30;

  private final Repository repository;
  private final Optional<Stat> index;

  /** A path in conflict has several. */
  private final Map<String, List<IndexEntry>> entries = new HashMap<>();

  /** By the last name of each path. */
  private final Map<String, List<IndexEntry>> namesakes = new HashMap<>();

  /** Takes a test of paths within the work tree. An index that cannot be read has nothing. */
  public StagedFiles(Repository repository, Predicate<String> wanted) {
    this.repository = repository;
    FilePath folder = repository.gitFolder();
    this.index = Stat.of(folder.child("index"));
    for (IndexEntry entry :
        GitIndex.entries(folder.child("index"), folder, (path, _) -> wanted.test(path))
            .orElse(List.of())) {
      entries.computeIfAbsent(entry.path(), _ -> new ArrayList<>()).add(entry);
      namesakes
          .computeIfAbsent(
              entry.path().substring(entry.path().lastIndexOf('/') + 1), _ -> new ArrayList<>())
          .add(entry);
    }
  }

  public boolean isCurrent() {
    return index.equals(Stat.of(repository.gitFolder().child("index")));
  }

  private List<IndexEntry> of(FilePath file) {
    return entries.getOrDefault(file.relativeTo(repository.workTree()), List.of());
  }

  public boolean tracks(FilePath file) {
    return !of(file).isEmpty();
  }

  /** Whether git has been told not to look at the file, as people do to keep an edit local. */
  public boolean overlooks(FilePath file) {
    return tracks(file) && (of(file).getFirst().flags() & (ASSUME_UNCHANGED | SKIP_WORK_TREE)) != 0;
  }

  /** By its size and time, which spares reading it, and holds whatever filter git applied. */
  public boolean isUnchanged(FilePath file, Stat stat) {
    return tracks(file)
        && of(file).getFirst().size() == stat.size()
        && of(file).getFirst().modified() == stat.modified();
  }

  /** Whether the index has a file of this name, in any folder. */
  public boolean hasName(String name) {
    return namesakes.containsKey(name);
  }

  /** Whether one of those has this content, which nobody can claim without knowing it. */
  public boolean holds(String name, byte[] content) {
    String algorithm = repository.usesSha256() ? "SHA-256" : "SHA-1";
    String text = new String(content, ISO_8859_1);
    for (String form : List.of(text, text.replace("\r\n", "\n"))) {
      byte[] blob = ("blob " + form.length() + "\0" + form).getBytes(ISO_8859_1);
      String id = Digest.of(algorithm, blob);
      if (namesakes.getOrDefault(name, List.of()).stream()
          .anyMatch(entry -> entry.id().equals(id))) {
        return true;
      }
    }
    return false;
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
      for (IndexEntry entry : of(file)) {
        objects
            .blob(entry.id(), maxSize)
            .flatMap(blob -> asCheckedOut(blob, entry.size()))
            .ifPresent(versions::add);
      }
    }
    return versions;
  }

  /** The size is 0 if git is not sure of it. */
  private static Optional<byte[]> asCheckedOut(byte[] blob, int size) {
    if (blob.length == size || (size == 0 && !OsText.isBinary(blob))) {
      return Optional.of(blob);
    }
    return Optional.of(new String(blob, ISO_8859_1).replace("\n", "\r\n").getBytes(ISO_8859_1))
        .filter(converted -> converted.length == size);
  }
}
