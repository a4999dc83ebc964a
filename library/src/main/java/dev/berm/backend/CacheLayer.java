package dev.berm.backend;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.FolderLock;
import java.io.IOException;
import java.util.Optional;

/**
 * The project's private layer over one of the host's caches. The kernel lets two mounts share a
 * layer and corrupt it, so each concurrent run locks one of its own.
 */
public record CacheLayer(FilePath upper, FilePath work, Fd lock) implements AutoCloseable {
  private static final int MAX_CONCURRENT = 1024;

  public static CacheLayer take(FilePath stateFolder, FilePath cache) throws IOException {
    String name = cache.parent().name() + "-" + cache.name();
    for (int slot = 1; slot <= MAX_CONCURRENT; slot++) {
      FilePath folder = stateFolder.resolve("layers/" + slot).child(name);
      NoFollowFiles.makeFolders(folder.child("upper"));
      Optional<Fd> lock = FolderLock.ifFree(folder);
      if (lock.isPresent()) {
        FilePath work = folder.child("work");
        // A volatile overlay leaves a mark there, which forbids the next mount.
        NoFollowDirs.removeTree(work);
        NoFollowDirs.makeFolder(work);
        SupersededFiles.remove(folder.child("upper"), cache);
        return new CacheLayer(folder.child("upper"), work, lock.get());
      }
    }
    throw new IOException("no layer can be locked");
  }

  @Override
  public void close() {
    lock.close();
  }
}
