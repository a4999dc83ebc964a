package dev.berm.backend.engine;

import dev.berm.BermException;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.os.HostProcess;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.Executables;
import dev.berm.state.FolderLock;
import dev.berm.state.HostEnvironment;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** An {@link EngineStore} on disk, as {@code berm prune --containers} sees it. */
public record SavedStore(HostEnvironment host, FilePath folder) {
  private static final int MAX_OUTPUT = 1 << 20;

  public static List<SavedStore> all(HostEnvironment host) {
    return NoFollowDirs.children(EngineStore.home(host)).stream()
        .sorted()
        .filter(Stat::isFolder)
        .map(folder -> new SavedStore(host, folder))
        .toList();
  }

  /** Empty if its record is damaged. */
  public Optional<FilePath> project() {
    return recorded("project");
  }

  /** Whether it belongs to this project, or to one of its work trees. */
  public boolean isOf(FilePath root) {
    return project().equals(Optional.of(root)) || recorded("checkout").equals(Optional.of(root));
  }

  private Optional<FilePath> recorded(String key) {
    try {
      return StateFile.read(record()).get(key) instanceof String path && path.startsWith("/")
          ? Optional.of(FilePath.of(path))
          : Optional.empty();
    } catch (BermException _) {
      return Optional.empty();
    }
  }

  private FilePath record() {
    return folder.child(EngineStore.RECORD);
  }

  public Instant lastUse() {
    return Instant.EPOCH.plusNanos(Stat.of(record()).map(Stat::modified).orElse(0L));
  }

  /** Returns the bytes freed, or nothing while a run uses it. It follows no link. */
  public OptionalLong free() throws IOException {
    try (Fd lock = FolderLock.ifFree(folder).orElse(null)) {
      if (lock == null) {
        return OptionalLong.empty();
      }
      List<String> asOwner = asOwner();
      FilePath data = folder.child(EngineStore.DATA);
      if (Stat.exists(data)) { // if this is interrupted, no engine must get half a store
        NoFollowDirs.renameAside(data, ".freed");
      }
      long bytes = 0;
      for (FilePath part : NoFollowDirs.children(folder)) {
        if (Stat.isFolder(part)) {
          bytes += remove(asOwner, part);
        }
      }
      NoFollowDirs.removeTree(folder);
      return OptionalLong.of(bytes);
    }
  }

  /** The prefix for a command that may remove the store's files. */
  private List<String> asOwner() throws IOException {
    if (CurrentProcess.uid() == 0 || !folder.name().contains(SubordinateIds.STORE_KIND)) {
      return List.of();
    }
    return SubordinateIds.find()
        .filter(ids -> folder.name().contains("-" + ids.storeKind() + "-"))
        .orElseThrow(() -> new IOException("newuidmap no longer gives you the ids of its files"))
        .asOwner(host.init());
  }

  /** By du(1), which counts a file with many hard links once. */
  private static long remove(List<String> asOwner, FilePath part) throws IOException {
    String total = run(asOwner, "du", "-skx", part).replaceFirst("(?s)(.*\n)?(\\d+)\t.*", "$2");
    String said = run(asOwner, "rm", "-rf", part);
    if (Stat.exists(part)) {
      throw new IOException(said.lines().findFirst().orElse("rm failed"));
    }
    return total.matches("\\d{1,15}") ? Long.parseLong(total) << 10 : 0;
  }

  private static String run(List<String> asOwner, String name, String options, FilePath part)
      throws IOException {
    FilePath program =
        Executables.SYSTEM_FOLDERS.stream()
            .map(
                bin -> bin.child(name)) // not the real path: a multi-call coreutils goes by argv[0]
            .filter(Stat::exists)
            .findFirst()
            .orElseThrow(() -> new IOException(name + " is not installed"));
    List<String> command = new ArrayList<>(asOwner);
    command.addAll(List.of(program.toString(), options, part.toString()));
    return HostProcess.banner(command, MAX_OUTPUT);
  }
}
