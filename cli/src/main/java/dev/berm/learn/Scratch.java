package dev.berm.learn;

import dev.berm.BermException;
import dev.berm.host.Project;
import dev.berm.sys.Entries;
import dev.berm.sys.Errno;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.text.FilePath;
import java.io.IOException;

/** A folder for the private home and cache layers of one learner's rounds. */
record Scratch(FilePath folder, Fd lock) implements AutoCloseable {
  private static final int MAX_CONCURRENT = 1024;

  /** Takes the first that is free, so that what a killed learner left is soon removed. */
  static Scratch take(Project project) {
    FilePath all = project.state().child("learning");
    try {
      for (int slot = 1; slot <= MAX_CONCURRENT; slot++) {
        FilePath folder = all.child(Integer.toString(slot));
        ExactFiles.makeFolders(folder);
        Fd lock = ExactFiles.open(folder);
        if (lock.tryLock()) {
          return new Scratch(folder.child("round"), lock);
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
      Entries.removeTree(folder);
    } catch (Errno e) {
      throw new BermException("empty " + folder, e, "check its permissions");
    }
  }

  @Override
  public void close() {
    lock.close();
  }
}
