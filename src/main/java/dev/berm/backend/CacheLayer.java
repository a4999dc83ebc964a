package dev.berm.backend;

import dev.berm.host.Project;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;

/**
 * The project's private layer over one of the host's caches. The kernel lets two mounts share a
 * layer and corrupt it, so each concurrent run locks one of its own.
 */
record CacheLayer(FilePath upper, FilePath work, Fd lock) implements AutoCloseable {
  private static final int MAX_CONCURRENT = 1024;

  static CacheLayer take(Project project, FilePath cache) throws IOException {
    String name = cache.parent().name() + "-" + cache.name();
    for (int slot = 1; slot <= MAX_CONCURRENT; slot++) {
      FilePath folder = project.state().resolve("layers/" + slot).child(name);
      ExactFiles.makeFolders(folder.child("upper"));
      Fd lock = ExactFiles.open(folder);
      if (lock.tryLock()) {
        FilePath work = folder.child("work");
        ExactFiles.makeFolders(work);
        empty(work); // a volatile overlay leaves a mark there, which forbids the next mount
        return new CacheLayer(folder.child("upper"), work, lock);
      }
      lock.close();
    }
    throw new IOException("no layer can be locked");
  }

  private static void empty(FilePath folder) throws IOException {
    for (ExactFiles.Entry entry : ExactFiles.list(folder)) {
      FilePath path = folder.child(entry.name());
      if (entry.kind() == Stat.Kind.FOLDER) {
        Files.setPosixFilePermissions(path.nio(), PosixFilePermissions.fromString("rwx------"));
        empty(path);
      }
      Files.delete(path.nio());
    }
  }

  @Override
  public void close() {
    lock.close();
  }
}
