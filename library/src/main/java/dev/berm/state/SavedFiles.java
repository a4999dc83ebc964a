package dev.berm.state;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import java.io.IOException;
import java.util.Comparator;
import java.util.Optional;

/**
 * Where the copies of protected files lie that runs have deleted. All projects share the place,
 * since a run can delete the berm.toml of a project that lies within its own.
 */
public final class SavedFiles {
  private static final int MAX_LINKS = 40;

  private SavedFiles() {}

  /** Holds a folder for each run. Lock it while removing a copy. */
  public static FilePath home(Project project) {
    return project.projects().resolve("../../deleted/v1");
  }

  public static FilePath copy(FilePath runFolder, FilePath path) {
    return runFolder.child(StateFile.nameFor(path));
  }

  /** The content of a file, or else the content that it had before a run deleted it. */
  public static Optional<byte[]> read(Project project, FilePath file, int limit)
      throws IOException {
    Optional<byte[]> content = NoFollowFiles.read(ResolvedPath.real(file), limit);
    FilePath home = home(project);
    if (content.isPresent() || !Stat.exists(home)) {
      return content;
    }
    try (Fd lock = NoFollowFiles.open(home)) {
      lock.lockShared(); // or the file could be put back, and its copy removed, between two looks
      FilePath path = ResolvedPath.real(file);
      for (int links = 0; links < MAX_LINKS; links++) {
        content = NoFollowFiles.read(path, limit);
        Optional<FilePath> copy = content.isPresent() ? Optional.empty() : latest(home, path);
        if (copy.isEmpty()) {
          return content;
        }
        Optional<String> target = NoFollowFiles.readLink(copy.get());
        if (target.isEmpty()) {
          return NoFollowFiles.read(copy.get(), limit);
        }
        path = ResolvedPath.of(path.parent(), target.get()).real();
      }
      throw new IOException("too many levels of links");
    }
  }

  private static Optional<FilePath> latest(FilePath home, FilePath path) {
    return NoFollowDirs.children(home).stream()
        .map(run -> copy(run, path))
        .filter(Stat::exists)
        .max(Comparator.comparing(copy -> Stat.of(copy).map(Stat::changed).orElse(0L)));
  }
}
