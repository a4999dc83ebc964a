package dev.berm.os;

import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NativeMemory;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import java.util.List;
import java.util.Optional;

/** Copies and compares files of any size in flat memory, following no link. */
public final class FileContents {
  private static final int SEEK_DATA = 3;
  private static final int SEEK_HOLE = 4;
  private static final int SET_GROUP_AND_STICKY = 03000;
  private static final int BLOCK = 1 << 16;
  private static final long FICLONE = 0x40049409L;

  private FileContents() {}

  /** Copies a file or link to a name that is free, with its holes and its time of change. */
  public static void copy(FilePath from, FilePath to, int mode) throws Errno {
    try (OpenFolders folders = new OpenFolders()) {
      copy(folders, from, to, mode, Optional.empty());
    }
  }

  /** Like {@link #copy}, and a file keeps its owner, group, ACL and extended attributes. */
  public static void copyWithAttributes(FilePath from, FilePath to, int mode) throws Errno {
    try (OpenFolders folders = new OpenFolders()) {
      copy(folders, from, to, mode, Optional.of(from));
    }
  }

  /** Like {@link #copy}. A file gets the owner, group, ACL and extended attributes of a model. */
  public static void copy(
      OpenFolders folders, FilePath from, FilePath to, int mode, Optional<FilePath> model)
      throws Errno {
    Fd opened;
    try {
      opened = NoFollowFiles.open(from);
    } catch (Errno e) {
      copyLink(folders, from, to, NoFollowFiles.readLink(from).orElseThrow(() -> e));
      return;
    }
    try (Fd in = opened;
        Fd out = NoFollowFiles.createSeekable(to)) {
      Stat stat = Stat.of(in);
      if (!stat.isFile()) {
        throw new Errno(Errno.EINVAL, "copy what is not a file");
      }
      if (stat.allocated() >= stat.size()) {
        transfer(in, out, stat.size());
      } else {
        copySparse(in, out, stat.size());
      }
      Optional<Stat> like = model.flatMap(Stat::of).filter(found -> found.isFile());
      int safeMode =
          like.isPresent() ? FileAttributes.copy(model.orElseThrow(), like.get(), out, mode) : mode;
      setModeAndTime(out, safeMode, stat.modified());
    }
  }

  /** Whether a reflink, which takes no time, can be made at a free name. That name stays free. */
  public static boolean canClone(FilePath from, FilePath to) throws Errno {
    try (Fd in = NoFollowFiles.open(from);
        Fd out = NoFollowFiles.createSeekable(to)) {
      NoFollowDirs.remove(to);
      return Libc.IOCTL.attempt(out.number(), FICLONE, in.number()) == 0;
    }
  }

  /** Whether a file or folder has an ACL, other attributes, or another owner or group than ours. */
  public static boolean hasAttributes(FilePath path) {
    return FileAttributes.hasAny(path)
        || Stat.of(path)
            .filter(stat ->
                stat.owner() != CurrentProcess.uid()
                    || stat.group() != CurrentProcess.gid()
                    || folderBits(stat) != 0)
            .isPresent();
  }

  private static int folderBits(Stat stat) {
    return stat.isFolder() ? stat.mode() & SET_GROUP_AND_STICKY : 0;
  }

  /** Whether two files or folders agree in all that a user can set but their permission bits. */
  public static boolean sameAttributes(FilePath first, FilePath second) {
    return first.equals(second)
        || (Stat.of(first)
                .map(stat -> List.of(stat.group(), folderBits(stat)))
                .equals(Stat.of(second).map(stat -> List.of(stat.group(), folderBits(stat))))
            && FileAttributes.own(first).equals(FileAttributes.own(second)));
  }

  /** Gives a folder those of a model, if that is one, and leaves it open to its owner alone. */
  public static void copyFolderAttributes(FilePath model, FilePath to) throws Errno {
    Optional<Stat> like = Stat.of(model).filter(stat -> stat.isFolder());
    if (like.isPresent()) {
      try (Fd folder = NoFollowFiles.open(to)) {
        FileAttributes.removeOwn(to, folder);
        FileAttributes.copy(model, like.get(), folder, 0700);
        Libc.FCHMOD.call(folder.number(), folderBits(like.get()) | 0700);
      }
    }
  }

  private static void copyLink(OpenFolders folders, FilePath from, FilePath to, String target)
      throws Errno {
    Stat stat = Stat.of(from).orElseThrow(() -> new Errno(Errno.ENOENT));
    makeLink(folders, to, target, stat.modified());
  }

  /** The time is in nanoseconds. */
  public static void makeLink(OpenFolders folders, FilePath to, String target, long modified)
      throws Errno {
    folders.makeLink(to, target);
    try (NativeMemory memory = new NativeMemory()) {
      long name = memory.string(to.name());
      long times = times(memory, modified);
      Libc.UTIMENSAT.call(folders.parentOf(to), name, times, 0x100 /* AT_SYMLINK_NOFOLLOW */);
    }
  }

  /** The time is in nanoseconds. */
  public static void setModeAndTime(Fd file, int mode, long modified) throws Errno {
    Libc.FCHMOD.call(file.number(), mode);
    try (NativeMemory memory = new NativeMemory()) {
      Libc.FUTIMENS.call(file.number(), times(memory, modified));
    }
  }

  private static long times(NativeMemory memory, long time) {
    long seconds = Math.floorDiv(time, 1_000_000_000L);
    long rest = Math.floorMod(time, 1_000_000_000L);
    return memory.longs(seconds, rest, seconds, rest).address();
  }

  private static void copySparse(Fd in, Fd out, long size) throws Errno {
    for (long at = 0; (at = Libc.LSEEK.attempt(in.number(), at, SEEK_DATA)) != -Errno.ENXIO; ) {
      long end = Libc.LSEEK.call(in.number(), at, SEEK_HOLE);
      Libc.LSEEK.call(in.number(), at, 0);
      Libc.LSEEK.call(out.number(), at, 0);
      transfer(in, out, end - at);
      at = end;
    }
    Libc.FTRUNCATE.call(out.number(), size);
  }

  private static void transfer(Fd in, Fd out, long length) throws Errno {
    for (long left = length, count; left > 0; left -= count) {
      // copy_file_range shares blocks where it can, but fails across file systems.
      count = Libc.COPY_FILE_RANGE.attempt(in.number(), 0, out.number(), 0, left, 0);
      count = count > 0 ? count : Libc.SENDFILE.call(out.number(), in.number(), 0, left);
      if (count == 0) {
        throw new Errno(Errno.EAGAIN, "copy a file that is shrinking");
      }
    }
  }

  /** Whether two files, or two links, hold the same. What cannot be read is equal to nothing. */
  public static boolean equal(FilePath first, FilePath second) {
    Optional<String> target = NoFollowFiles.readLink(first);
    if (target.isPresent()) {
      return target.equals(NoFollowFiles.readLink(second));
    }
    try (Fd a = NoFollowFiles.open(first);
        Fd b = NoFollowFiles.open(second);
        NativeMemory memory = new NativeMemory()) {
      long size = Stat.of(a).size();
      boolean same = size == Stat.of(b).size();
      int length = (int) Math.min(size, BLOCK);
      NativeMemory.Block left = memory.block(length);
      NativeMemory.Block right = memory.block(length);
      for (long at = 0; same && at < size; at += BLOCK) {
        if (at % (256L * BLOCK) == BLOCK) {
          at = Math.min(nextData(a, at, size), nextData(b, at, size));
        }
        long count = Math.min(length, size - at);
        same =
            Libc.PREAD.call(a.number(), left.address(), count, at) == count
                && Libc.PREAD.call(b.number(), right.address(), count, at) == count
                && left.bytes().mismatch(right.bytes()) < 0;
      }
      return same;
    } catch (Errno e) {
      return false;
    }
  }

  /** The start of the next block that is not all hole. */
  private static long nextData(Fd file, long from, long size) {
    long at = Libc.LSEEK.attempt(file.number(), from, SEEK_DATA);
    return at == -Errno.ENXIO ? size : Math.max(from, at - at % BLOCK);
  }
}
