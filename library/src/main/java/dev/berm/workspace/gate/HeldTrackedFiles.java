package dev.berm.workspace.gate;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.git.format.GitIndex;
import dev.berm.git.format.ObjectFormat;
import dev.berm.git.format.Repository;
import dev.berm.git.provenance.Blob;
import dev.berm.os.NoFollowDirs;
import dev.berm.policy.files.SecretFiles;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Records the held versions of tracked files that an index may have staged. The records outlast the
 * run, as the index does.
 */
final class HeldTrackedFiles {
  /**
   * @param held the ids of held versions
   * @param old the id of the work tree's file, or empty if there is none
   */
  record Entry(FilePath path, List<String> held, String old) {
    /** False once the user has applied or edited the file. */
    boolean isCurrent(ObjectFormat format) {
      return idOf(path, format).equals(old);
    }
  }

  private final FilePath folder;

  /** The files that this run has recorded, by repository. */
  private final Map<Repository, Set<FilePath>> noted = new HashMap<>();

  HeldTrackedFiles(Project project) {
    this.folder = project.state().child("held-tracked");
  }

  private FilePath record(FilePath path) {
    return folder.child(StateFile.nameFor(path));
  }

  private static String idOf(FilePath path, ObjectFormat format) {
    return Blob.read(path).map(blob -> blob.id(format)).orElse("");
  }

  /** An earlier held version stays on the list if the index has it. */
  void note(FilePath path, Blob content) {
    Repository repository = SecretFiles.repositoryOf(path).orElse(null);
    if (repository == null) {
      return;
    }
    ObjectFormat format = repository.objectFormat();
    Set<String> held = new LinkedHashSet<>(List.of(content.id(format)));
    read(record(path))
        .flatMap(earlier ->
            Optional.ofNullable(staged(repository, Set.of(path)).get(path))
                .filter(earlier.held::contains))
        .ifPresent(held::add);
    StateFile.write(
        record(path),
        Json.object("path", path, "held", List.copyOf(held), "old", idOf(path, format)));
    noted.computeIfAbsent(repository, _ -> new HashSet<>()).add(path);
  }

  void forget(FilePath path) throws Errno {
    NoFollowDirs.remove(record(path));
  }

  boolean isEmpty() {
    return NoFollowFiles.listIfPossible(folder).isEmpty();
  }

  List<Entry> within(FilePath top) {
    List<Entry> entries = new ArrayList<>();
    for (NoFollowFiles.Entry file : NoFollowFiles.listIfPossible(folder)) {
      if (!file.name().startsWith(".")) {
        read(folder.child(file.name()))
            .filter(entry -> entry.path.within(top))
            .ifPresent(entries::add);
      }
    }
    return entries;
  }

  private static Optional<Entry> read(FilePath record) {
    Map<String, Object> stored = StateFile.read(record);
    if (stored.isEmpty()) {
      return Optional.empty();
    }
    FilePath path = FilePath.of(String.valueOf(stored.get("path")));
    String old = String.valueOf(stored.get("old"));
    return Optional.of(new Entry(path, StateFile.strings(stored, "held"), old));
  }

  /** Removes this run's records of versions that no index has. */
  void finish() throws Errno {
    for (Map.Entry<Repository, Set<FilePath>> files : noted.entrySet()) {
      Map<FilePath, String> staged = staged(files.getKey(), files.getValue());
      for (FilePath path : files.getValue()) {
        String id = staged.getOrDefault(path, "");
        if (read(record(path)).filter(entry -> entry.held.contains(id)).isEmpty()) {
          forget(path);
        }
      }
    }
  }

  private static Map<FilePath, String> staged(Repository repository, Set<FilePath> paths) {
    return staged(repository.gitFolder().child("index"), repository.workTree(), paths);
  }

  /** The ids that an index has for some files of a work tree. */
  static Map<FilePath, String> staged(FilePath index, FilePath top, Set<FilePath> paths) {
    Set<String> names = new HashSet<>();
    paths.forEach(path -> names.add(path.relativeTo(top)));
    Map<FilePath, String> ids = new HashMap<>();
    if (!names.isEmpty()) {
      GitIndex.blobs(index, index.parent(), names)
          .forEach((name, id) -> ids.put(top.resolve(name), id));
    }
    return ids;
  }
}
