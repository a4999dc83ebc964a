package dev.berm.backend.bubblewrap;

import dev.berm.backend.BackendOption;
import dev.berm.backend.SandboxSpec;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The host's devices for rendering and computing. Those that drive a screen are left out. */
final class Gpu {
  private static final FilePath DEVICES = FilePath.of("/dev");

  private Gpu() {}

  /** Empty without --gpu. With it, this throws unless the user can open a device. */
  static List<FilePath> devices(SandboxSpec spec) {
    Optional<BackendOption> grant = spec.option(BackendOption.Name.GPU);
    if (grant.isEmpty()) {
      return List.of();
    }
    List<FilePath> found = new ArrayList<>();
    for (FilePath folder : List.of(DEVICES, DEVICES.child("dri"))) {
      for (FilePath path : NoFollowDirs.children(folder)) {
        if (path.name().matches("renderD\\d+|nvidia(\\d+|ctl|-uvm|-uvm-tools)|kfd|dxg")
            && Stat.is(path, Stat.Kind.DEVICE)) {
          found.add(path);
        }
      }
    }
    if (found.stream().noneMatch(path -> Files.isWritable(path.nio()))) {
      String problem =
          found.isEmpty()
              ? "this machine shows no GPU in /dev; load its driver, or leave this out"
              : found.getFirst()
                  + " is closed to you; join its group, often \"render\", and log in again";
      throw grant.get().fault(problem);
    }
    return found;
  }
}
