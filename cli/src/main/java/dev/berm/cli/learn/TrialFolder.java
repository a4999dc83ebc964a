package dev.berm.cli.learn;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowDirs;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.state.Project;
import java.io.IOException;

/** A folder for the private home and cache layers of one learner's rounds. */
record TrialFolder(FilePath folder, Fd lock) implements AutoCloseable {
  private static final int MAX_CONCURRENT = 1024;

  /** Takes the first that is free, so that what a killed learner left is soon removed. */
  static TrialFolder take(Project project) {
    FilePath all = project.state().child("learning");
    try {
      for (int slot = 1; slot <= MAX_CONCURRENT; slot++) {
        FilePath folder = all.child(Integer.toString(slot));
        NoFollowFiles.makeFolders(folder);
        Fd lock = NoFollowFiles.open(folder);
        if (lock.tryLock()) {
          return new TrialFolder(folder.child("round"), lock);
        }
        lock.close();
      }
      throw new IOException("none can be locked");
    } catch (IOException e) {
      throw new BermException(
          "make a folder in " + all, e, "make room there, or set XDG_STATE_HOME");
    }
  }

  void clear() {
    try {
      NoFollowDirs.removeTree(folder);
    } catch (Errno e) {
      throw new BermException("empty " + folder, e, "check its permissions");
    }
  }

  @Override
  public void close() {
    lock.close();
  }
}
