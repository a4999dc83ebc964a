package dev.berm.workspace.migration;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Quantity;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.Project;
import dev.berm.workspace.overlay.FileVersion;
import dev.berm.workspace.overlay.HeldFiles;
import java.io.IOException;

/**
 * The files that a mirror's filter refused. Berm 0.1.0 did not record which git folder they were
 * meant for, so they are held as new files in a folder of their own.
 */
final class KeptFiles {
  private static final String FOLDER = "berm-kept";

  private KeptFiles() {}

  static void hold(Project project, FilePath area, Diagnostics diagnostics) throws IOException {
    if (Stat.exists(project.state().child("mirrors").child(area.name()))) {
      return; // its run may be adding to it
    }
    String name = Migration.name(area, new StringBuilder(area.name()).reverse().toString());
    HeldFiles held = new HeldFiles(project, name);
    hold(held, area, project.root().child(FOLDER).child(area.name()));
    int count = held.finish().size();
    NoFollowDirs.removeTree(area);
    if (count > 0) {
      diagnostics.report(
          "Berm 0.1.0 kept "
              + Quantity.count(count, "file")
              + " out of a git folder, now held as new under "
              + FOLDER
              + "/; see berm diff "
              + name
              + ", then berm apply or berm discard");
    }
  }

  private static void hold(HeldFiles held, FilePath source, FilePath target) throws IOException {
    Stat stat = Stat.of(source).orElseThrow(() -> new IOException("it has just changed"));
    if (stat.isFolder()) {
      for (NoFollowFiles.Entry entry : NoFollowFiles.list(source)) {
        hold(held, source.child(entry.name()), target.child(entry.name()));
      }
    } else {
      held.hold(target, FileVersion.of(source, stat));
    }
  }
}
