package dev.berm.policy.files;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.Sha256;
import dev.berm.state.FolderLock;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.concurrent.Executor;

/** Stores the files that are mounted in place of hidden ones. */
record SubstituteFiles(Project project) {
  /**
   * Returns the path, which is named by the content, since another run may have the earlier one
   * mounted.
   *
   * @param writer runs the write, now or later
   */
  FilePath store(byte[] content, int mode, Executor writer) {
    boolean executable = (mode & 0100) != 0;
    FilePath file =
        project.state().child("stand-ins").child(Sha256.hex(content) + (executable ? "x" : ""));
    writer.execute(() -> write(file, content, executable));
    return file;
  }

  private static void write(FilePath file, byte[] content, boolean executable) {
    try (Fd _ = FolderLock.await(file.parent())) {
      if (Stat.of(file).filter(stat -> stat.size() == content.length).isEmpty()) {
        NoFollowFiles.replace(file, out -> out.write(content));
        NoFollowDirs.setMode(file, executable ? 0555 : 0444);
      }
    } catch (IOException e) {
      throw new BermException("write " + file, e, "make room there, or set XDG_STATE_HOME");
    }
  }
}
