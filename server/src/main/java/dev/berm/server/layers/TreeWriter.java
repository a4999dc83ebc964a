package dev.berm.server.layers;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.OpenFiles;
import dev.berm.os.OpenFolders;
import dev.berm.os.SyncBatch;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Writes a new layer's tree. A folder is made only if it, or something in it, has changed. */
final class TreeWriter implements AutoCloseable {
  private record Folder(ArchiveEntry entry, String name, FilePath path) {}

  private final SyncBatch batch;
  private final FolderTimes times;
  private final OpenFolders open = new OpenFolders();

  /** From a root down to the current entry's parent. The first {@link #made} of them exist. */
  private final List<Folder> folders = new ArrayList<>();

  private int made;
  private long folderCount;

  TreeWriter(SyncBatch batch, FolderTimes times) {
    this.batch = batch;
    this.times = times;
  }

  /** Whether this file system can hold a tree: whiteouts, exact times, and names in either case. */
  static boolean worksIn(FilePath emptyFolder) {
    FilePath file = emptyFolder.child("a");
    long time = 1_000_000_000_000_000_001L;
    try (Fd probe = NoFollowFiles.create(file)) {
      FileContents.setModeAndTime(probe, 0751, time);
      NoFollowDirs.makeWhiteout(emptyFolder.child("A"));
      Stat found = Stat.of(probe);
      return found.modified() == time && found.mode() == 0751;
    } catch (Errno _) {
      return false;
    } finally {
      NoFollowDirs.children(emptyFolder).forEach(NoFollowDirs::tryRemoveTree);
    }
  }

  void enter(ArchiveEntry folder, String name, LayerFolder layer) {
    folders.add(new Folder(folder, name, layer.inTree(name)));
  }

  /**
   * A folder gets its mode and time last, since writing into it needs the one and sets the other.
   */
  void leaveTo(int depth) throws IOException {
    while (folders.size() > depth) {
      Folder folder = folders.removeLast();
      if (made > folders.size()) {
        made--;
        try (Fd fd = NoFollowFiles.open(folder.path)) {
          if (folder.entry.fitsAnyDisk()) {
            FileContents.setModeAndTime(fd, folder.entry.permissions(), folder.entry.modified());
          }
          times.add(folder.name, Stat.of(fd).modified());
        }
      }
    }
  }

  void makeFolders() throws Errno {
    for (; made < folders.size(); made++) {
      open.makeFolder(folders.get(made).path);
      batch.add(folders.get(made).path);
      folderCount++;
    }
  }

  long folderCount() {
    return folderCount;
  }

  void makeWhiteout(FilePath path) throws Errno {
    makeFolders();
    open.makeWhiteout(path);
    batch.addName(path);
  }

  void makeLink(ArchiveEntry link, FilePath path) throws Errno {
    makeFolders();
    FileContents.makeLink(open, path, ArchiveEntry.decode(link.target()), link.modified());
    batch.addName(path);
  }

  /** Returns the data's checksum. */
  long makeFile(ArchiveEntry entry, FilePath path, Extents data) throws IOException {
    makeFolders();
    batch.add(path);
    try (Fd file = NoFollowFiles.createSeekable(path)) {
      long[] end = {0};
      long checksum =
          data.sendTo((offset, bytes) -> {
            if (offset != end[0]) {
              Libc.LSEEK.call(file.number(), offset, 0 /* SEEK_SET */);
            }
            file.write(bytes);
            end[0] = offset + bytes.length;
          });
      if (end[0] != entry.size()) {
        OpenFiles.truncate(file, entry.size());
      }
      FileContents.setModeAndTime(file, entry.permissions(), entry.modified());
      return checksum;
    }
  }

  @Override
  public void close() {
    open.close();
  }
}
