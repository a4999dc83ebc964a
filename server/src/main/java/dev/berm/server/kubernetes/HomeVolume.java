package dev.berm.server.kubernetes;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.os.SyncBatch;
import dev.berm.server.HttpError;
import dev.berm.state.Json;
import dev.berm.state.StateFile;
import java.io.File;
import java.util.Map;

/**
 * A pod's volume, as its supervisor sees it. The sandbox mounts only a folder of it, and so can
 * neither change the file that names its key, nor the root's mode, by which the kubelet skips
 * applying fsGroup to every file.
 */
final class HomeVolume {
  static final FilePath ROOT = FilePath.of("/volume");

  /** The status with which a supervisor refuses a volume that would not hold the disk quota. */
  static final int OVERSIZED = 412;

  private static final FilePath OWNER = ROOT.child("owner.json");

  private HomeVolume() {}

  /** Zero is no limit. */
  static void requireAtMost(long bytes) {
    long found = new File(ROOT.toString()).getTotalSpace();
    if (bytes > 0 && (found > bytes || found == 0)) {
      throw new HttpError(
          OVERSIZED,
          "the sandbox's volume holds %d MiB, which is more than its key's disk quota; ask the server's operator to raise that"
              .formatted(found >> 20));
    }
  }

  /** Marks a new volume as a key's. */
  static void adopt(String owner) {
    if (!StateFile.read(OWNER).isEmpty()) {
      throw new BermException(
          "the cluster has given a new sandbox a volume that was used before; delete its PersistentVolume");
    }
    StateFile.write(OWNER, Json.object("owner", owner), new SyncBatch());
  }

  /** A provisioner that does not know a claim's dataSource gives an empty volume, and no error. */
  static void requireFilesOf(String owner) {
    Map<String, Object> found = StateFile.read(OWNER);
    if (!owner.equals(found.get("owner"))) {
      throw new BermException(
          "the cluster has given the sandbox a volume without its files; check the volume, and that its storage class has a CSI driver that restores snapshots");
    }
  }

  static void flush() {
    SyncBatch batch = new SyncBatch();
    batch.addAllAround(OWNER);
    try {
      batch.run();
    } catch (Errno e) {
      throw new BermException("write the sandbox's files to its volume", e, "check the storage");
    }
  }
}
