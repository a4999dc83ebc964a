package dev.berm.gate;

import static java.util.Objects.requireNonNull;

import dev.berm.git.GitIndex;
import dev.berm.git.Repository;
import dev.berm.hidden.HiddenFiles;
import dev.berm.host.Project;
import dev.berm.host.StateFile;
import dev.berm.policy.EnvFiles;
import dev.berm.provenance.Blob;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Sha256;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import dev.berm.text.OsText;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Keeps a commit from inside from taking what the sandbox sees for what the user has: the stand-in
 * of a hidden file, or the old version of a tracked file whose new one is held. Git writes each
 * index to a lock file, and gives up if closing that fails, before it has made any commit.
 */
final class IndexCheck {
  private static final Blob STAND_IN = new Blob(Blob.Kind.FILE, new byte[0]);
  private static final int MAX_STAND_IN = 64 << 20;

  /** The ids of a held version, and of the one that the work tree has instead, if any. */
  private record Waiting(FilePath path, String held, String old) {}

  private final FilePath records;
  private final HiddenFiles hidden;
  private final Repositories repositories;
  private final Notices notices;
  private boolean noted;

  IndexCheck(Project project, HiddenFiles hidden, Repositories repositories, Notices notices) {
    this.records = project.state().child("held-tracked");
    this.hidden = hidden;
    this.repositories = repositories;
    this.notices = notices;
  }

  private FilePath record(FilePath path) {
    return records.child(Sha256.hex(OsText.encode(path.toString())).substring(0, 32));
  }

  /** It is remembered across runs, since the index stays as it is. */
  void noteHeld(FilePath path, Blob content) {
    for (Repository repository : EnvFiles.repositoryOf(path).stream().toList()) {
      boolean sha256 = repository.usesSha256();
      StateFile.write(
          record(path),
          Json.object("path", path, "held", content.id(sha256), "old", idOf(path, sha256)));
      noted = true;
    }
  }

  private static String idOf(FilePath path, boolean sha256) {
    return Blob.read(path).map(blob -> blob.id(sha256)).orElse("");
  }

  void forget(FilePath path) throws Errno {
    ExactFiles.remove(record(path));
  }

  private List<Waiting> waiting() {
    List<Waiting> all = new ArrayList<>();
    for (ExactFiles.Entry entry : ExactFiles.listIfPossible(records)) {
      Map<String, Object> stored =
          entry.name().startsWith(".") ? Map.of() : StateFile.read(records.child(entry.name()));
      if (!stored.isEmpty()) {
        all.add(
            new Waiting(
                FilePath.of(String.valueOf(stored.get("path"))),
                String.valueOf(stored.get("held")),
                String.valueOf(stored.get("old"))));
      }
    }
    return all;
  }

  /** Whether a file is an index in the making that could stage something wrong. */
  boolean concerns(FilePath path) {
    String name = path.name();
    return (name.equals("index.lock") || (name.startsWith("next-index-") && name.endsWith(".lock")))
        && (!hidden.masked().isEmpty() || !ExactFiles.listIfPossible(records).isEmpty());
  }

  Verdict check(FilePath lock) {
    FilePath gitFolder = lock.parent();
    Optional<FilePath> top = concerns(lock) ? repositories.workTreeOf(gitFolder) : Optional.empty();
    if (top.isEmpty() || Stat.of(lock).filter(stat -> stat.size() > 0).isEmpty()) {
      return Verdict.DONE;
    }
    boolean sha256 = new Repository(top.get(), gitFolder, gitFolder).usesSha256();
    Map<String, Waiting> waiting = new TreeMap<>();
    Set<String> masked = new TreeSet<>();
    for (Waiting file : waiting()) {
      if (file.path.within(top.get()) && idOf(file.path, sha256).equals(file.old)) {
        waiting.put(file.path.relativeTo(top.get()), file);
      }
    }
    hidden.masked().stream()
        .filter(path -> path.within(top.get()))
        .forEach(path -> masked.add(path.relativeTo(top.get())));
    Set<String> names = new TreeSet<>(masked);
    names.addAll(waiting.keySet());
    Map<String, String> next = names.isEmpty() ? Map.of() : GitIndex.blobs(lock, gitFolder, names);
    Optional<String> blanked =
        blanked(new Repository(top.get(), gitFolder, gitFolder), masked, next, sha256);
    if (blanked.isPresent()) {
      return notices.refusedInGit(
          lock,
          "it stages the blank stand-in for "
              + blanked.get()
              + ", which is hidden; leave that file out");
    }
    names.removeIf(name ->
        !next.getOrDefault(name, "")
            .equals(
                masked.contains(name)
                    ? STAND_IN.id(sha256)
                    : requireNonNull(waiting.get(name)).old));
    Map<String, String> now =
        names.isEmpty() ? Map.of() : GitIndex.blobs(gitFolder.child("index"), gitFolder, names);
    for (String name : names) {
      String staged = now.getOrDefault(name, "");
      if (masked.contains(name) && !staged.equals(STAND_IN.id(sha256))) {
        return notices.refusedInGit(
            lock,
            "it stages " + name + ", which is hidden and only looks empty; leave that file out");
      }
      if (!masked.contains(name) && staged.equals(requireNonNull(waiting.get(name)).held)) {
        return notices.refusedInGit(
            lock,
            "it would revert "
                + name
                + ", whose new version is held for the user's consent; stage the other files by name");
      }
    }
    return Verdict.DONE;
  }

  /**
   * A program that ignores git's clean filters, as libgit2 does, would stage the stand-in itself.
   */
  private static Optional<String> blanked(
      Repository repository, Set<String> masked, Map<String, String> next, boolean sha256) {
    if (masked.stream().noneMatch(next::containsKey)) {
      return Optional.empty();
    }
    GitIndex index = repository.index(masked);
    for (String name : masked) {
      String id = next.getOrDefault(name, "");
      if (index
          .staged(name)
          .filter(old -> !old.id().equals(id) && old.size() <= MAX_STAND_IN)
          .filter(old ->
              new Blob(Blob.Kind.FILE, HiddenFiles.standIn((int) old.size())).id(sha256).equals(id))
          .isPresent()) {
        return Optional.of(name);
      }
    }
    return Optional.empty();
  }

  /** Forgets the held files that no index has. */
  void finish() throws Errno {
    Map<Optional<Repository>, List<Waiting>> byRepository = new HashMap<>();
    for (Waiting file : noted ? waiting() : List.<Waiting>of()) {
      byRepository
          .computeIfAbsent(EnvFiles.repositoryOf(file.path), _ -> new ArrayList<>())
          .add(file);
    }
    for (Map.Entry<Optional<Repository>, List<Waiting>> entry : byRepository.entrySet()) {
      FilePath top = entry.getKey().map(Repository::workTree).orElse(FilePath.ROOT);
      Set<String> names = new TreeSet<>();
      entry.getValue().forEach(file -> names.add(file.path.relativeTo(top)));
      Map<String, String> staged =
          entry
              .getKey()
              .map(Repository::gitFolder)
              .map(git -> GitIndex.blobs(git.child("index"), git, names))
              .orElse(Map.of());
      for (Waiting file : entry.getValue()) {
        if (!file.held.equals(staged.get(file.path.relativeTo(top)))) {
          forget(file.path);
        }
      }
    }
  }
}
