package dev.berm.backend.system;

import dev.berm.backend.bind.BindMounts;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.FileRule;
import dev.berm.core.rules.FileRules;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.RootThread;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * The two layers that start.sh puts above the system's folder, in an overlay with no writable
 * layer. So neither the engine nor a command can change the folder.
 */
final class RootLayers {
  /** The engines mount on these, and systemd-nspawn takes no root without /usr. */
  private static final List<String> FOLDERS = List.of("dev", "proc", "run", "sys", "tmp", "usr");

  private RootLayers() {}

  static void make(FilePath files, FilePath system, List<BindMounts.Entry> mounts, FileRules rules)
      throws IOException {
    NoFollowFiles.makeFolders(files.child("root"));
    makeMountPoints(files.child("points"), mounts);
    for (FilePath path : RootThread.call(() -> hidden(system, rules))) {
      FilePath whiteout = path.moved(FilePath.ROOT, files.child("hidden"));
      NoFollowFiles.makeFolders(whiteout.parent());
      NoFollowDirs.makeWhiteout(whiteout);
    }
  }

  /** Each covers any symbolic link of the system's at its path, which LXC would not mount on. */
  private static void makeMountPoints(FilePath layer, List<BindMounts.Entry> mounts)
      throws IOException {
    for (String name : FOLDERS) {
      NoFollowFiles.makeFolders(layer.child(name));
    }
    List<FilePath> outermost =
        FilePath.outermost(mounts.stream().map(BindMounts.Entry::target).toList());
    for (BindMounts.Entry mount : mounts) {
      FilePath point = mount.target().moved(FilePath.ROOT, layer);
      if (outermost.contains(mount.target())) {
        NoFollowFiles.makeFolders(mount.isFolder() ? point : point.parent());
        if (!Stat.exists(point)) {
          NoFollowFiles.create(point).close();
        }
      }
    }
  }

  /**
   * A rule that hides /etc/shadow hides the system's too. Its /run is that of another boot.
   * systemd-nspawn would open its machine-id as root, also if that is a link or a named pipe.
   */
  private static List<FilePath> hidden(FilePath system, FileRules rules) {
    List<FilePath> paths =
        new ArrayList<>(List.of(FilePath.of("/run"), FilePath.of("/etc/machine-id")));
    for (FilePath path : rules.paths()) {
      FileRule rule = rules.effectiveRule(path);
      FilePath outside = path.moved(FilePath.ROOT, system);
      if (rule.hides()
          && !rule.equals(FileRules.UNGRANTED)
          && (Stat.exists(outside) || NoFollowFiles.mayPassLink(outside.parent()))) {
        paths.add(path);
      }
    }
    return FilePath.outermost(paths);
  }
}
