package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Libc;
import dev.berm.core.os.NativeMemory;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Carries a file's owner, group, ACL and extended attributes over to the one that replaces it. */
final class FileAttributes {
  private static final String ACL = "system.posix_acl_access";

  /** The entries of an ACL for the owner, the mask and the others. */
  private static final Set<Integer> TAGS_OF_MODE = Set.of(0x01, 0x10, 0x20);

  private FileAttributes() {}

  static boolean hasAny(FilePath path) {
    try (NativeMemory memory = new NativeMemory()) {
      return Libc.LLISTXATTR.attempt(memory.string(path), 0, 0) > 0;
    }
  }

  /** The ACLs and user attributes that can be read, without what an ACL repeats of the mode. */
  static Map<String, ByteBuffer> own(FilePath file) {
    Map<String, ByteBuffer> values = new HashMap<>();
    try (NativeMemory memory = new NativeMemory()) {
      long path = memory.string(file);
      for (String name : OsText.words(read(memory, path, 0))) {
        if (isCarried(name) && (name.startsWith("user.") || name.startsWith("system.posix_acl_"))) {
          byte[] value = read(memory, path, memory.string(name));
          for (int at = 4; name.equals(ACL) && at < value.length; at += 8) {
            if (TAGS_OF_MODE.contains((int) value[at])) {
              value[at + 2] = 0;
            }
          }
          values.put(name, ByteBuffer.wrap(value));
        }
      }
    } catch (Errno _) {
      // The owner cannot read the file, so a copy would lack its attributes too.
    }
    return values;
  }

  static void removeOwn(FilePath path, Fd file) {
    try (NativeMemory memory = new NativeMemory()) {
      for (String name : own(path).keySet()) {
        Libc.FREMOVEXATTR.attempt(file.number(), memory.string(name));
      }
    }
  }

  /** Returns the mode to set, which gives no other group what was meant for the model's. */
  static int copy(FilePath from, Stat model, Fd to, int mode) throws Errno {
    Stat own = Stat.of(to);
    boolean sameGroup =
        own.group() == model.group() || Libc.FCHOWN.attempt(to.number(), -1, model.group()) == 0;
    try (NativeMemory memory = new NativeMemory()) {
      long path = memory.string(from);
      List<String> names = OsText.words(read(memory, path, 0));
      if (!names.contains(ACL)) { // the new file may have got its folder's default
        Libc.FREMOVEXATTR.attempt(to.number(), memory.string(ACL));
      }
      if (model.isFolder()) {
        Libc.FREMOVEXATTR.attempt(to.number(), memory.string("system.posix_acl_default"));
      }
      for (String name : names) {
        if (isCarried(name) && !name.equals(ACL)) {
          copy(memory, path, name, to);
        }
      }
      if (names.contains(ACL)) { // last, since it may take away the right to set the others
        copy(memory, path, ACL, to);
      }
    }
    if (own.owner() != model.owner()) {
      Libc.FCHOWN.attempt(to.number(), model.owner(), -1); // only root may
    }
    return sameGroup ? mode : mode & (~070 | (mode & 07) << 3);
  }

  /** The kernel drops or recomputes the others when a file is written, or they are a layer's. */
  private static boolean isCarried(String name) {
    return !name.startsWith("user.overlay.")
        && !name.equals("security.capability")
        && !name.equals("security.ima")
        && !name.equals("security.evm");
  }

  private static void copy(NativeMemory memory, long path, String name, Fd to) throws Errno {
    try {
      byte[] value = read(memory, path, memory.string(name));
      Libc.FSETXATTR.call(
          to.number(), memory.string(name), memory.bytes(value).address(), value.length, 0);
    } catch (Errno e) {
      boolean refused = e.number() == Errno.EPERM || e.number() == Errno.EACCES;
      if (e.number() != Errno.EOPNOTSUPP && (!refused || name.equals(ACL))) {
        throw new Errno(e.number(), "keep its attribute " + name);
      }
    }
  }

  /** The value under a name, or with no name, the list of names. */
  private static byte[] read(NativeMemory memory, long path, long name) throws Errno {
    long size = name == 0 ? Libc.LLISTXATTR.attempt(path, 0, 0) : Libc.LGETXATTR.call(path, name);
    if (size <= 0) {
      return new byte[0];
    }
    NativeMemory.Block block = memory.block((int) size);
    long length =
        name == 0
            ? Libc.LLISTXATTR.call(path, block.address(), size)
            : Libc.LGETXATTR.call(path, name, block.address(), size);
    return block.copy(0, (int) length);
  }
}
