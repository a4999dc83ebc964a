package dev.berm.git.provenance;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowDirs;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import java.io.IOException;
import java.util.concurrent.ThreadLocalRandom;

/** A temporary folder for objects that Berm fetches, so that the repository stays as it is. */
record FetchFolder(FilePath path, Fd lock) implements AutoCloseable {

  /** Makes one that also offers a repository's objects, and removes those of killed runs. */
  static FetchFolder make(FilePath parent, FilePath objects) throws IOException {
    NoFollowFiles.makeFolders(parent);
    try (Fd all = NoFollowFiles.open(parent)) {
      all.lock(); // or another run could remove the new folder before it is locked
      for (NoFollowFiles.Entry entry : NoFollowFiles.list(parent)) {
        removeIfUnused(parent.child(entry.name()));
      }
      FilePath path = parent.child(Long.toHexString(ThreadLocalRandom.current().nextLong()));
      NoFollowFiles.makeFolders(path.child("pack"));
      NoFollowFiles.replace(
          path.resolve("info/alternates"), file -> file.write(OsText.encode(objects + "\n")));
      Fd lock = NoFollowFiles.open(path);
      lock.lock();
      return new FetchFolder(path, lock);
    }
  }

  private static void removeIfUnused(FilePath path) {
    try (Fd folder = NoFollowFiles.open(path)) {
      if (folder.tryLock()) {
        NoFollowDirs.removeTree(path);
      }
    } catch (IOException _) {
      // The next run that fetches tries again.
    }
  }

  @Override
  public void close() {
    lock.close();
    removeIfUnused(path);
  }
}
