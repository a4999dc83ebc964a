package dev.berm.provenance;

import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.concurrent.ThreadLocalRandom;

/** A temporary folder for objects that Berm fetches, so that the repository stays as it is. */
record FetchFolder(FilePath path, Fd lock) implements AutoCloseable {

  /** Makes one that also offers a repository's objects, and removes those of killed runs. */
  static FetchFolder make(FilePath parent, FilePath objects) throws IOException {
    ExactFiles.makeFolders(parent);
    try (Fd all = ExactFiles.open(parent)) {
      all.lock(); // or another run could remove the new folder before it is locked
      for (ExactFiles.Entry entry : ExactFiles.list(parent)) {
        removeIfUnused(parent.child(entry.name()));
      }
      FilePath path = parent.child(Long.toHexString(ThreadLocalRandom.current().nextLong()));
      ExactFiles.makeFolders(path.child("pack"));
      ExactFiles.replace(
          path.resolve("info/alternates"), file -> file.write(OsText.encode(objects + "\n")));
      Fd lock = ExactFiles.open(path);
      lock.lock();
      return new FetchFolder(path, lock);
    }
  }

  private static void removeIfUnused(FilePath path) {
    try (Fd folder = ExactFiles.open(path)) {
      if (folder.tryLock()) {
        Entries.removeTree(path);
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
