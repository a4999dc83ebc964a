package dev.berm.git.provenance;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * The objects that sandboxes have added to one repository: a file of eight-byte id prefixes, to
 * which every run appends. An instance reads it, for one thread at a time.
 */
final class ObjectLog {
  private final FilePath file;
  private final IdSet ids = new IdSet();
  private long position;

  ObjectLog(FilePath file) {
    this.file = file;
  }

  static void append(FilePath file, long... prefixes) throws IOException {
    NoFollowFiles.makeFolders(file.parent());
    try (Fd out = NoFollowFiles.openForAppending(file)) {
      out.lock();
      // A writer that was killed may have left part of a record. Its object was never added.
      int padding = Math.floorMod(-Stat.of(out).size(), Long.BYTES);
      ByteBuffer records = ByteBuffer.allocate(padding + Long.BYTES * prefixes.length);
      records.position(padding).asLongBuffer().put(prefixes);
      out.write(records.array());
    }
  }

  /**
   * Call this after reading the object. A record is written before its object, so none is missed.
   */
  boolean lists(String id) throws IOException {
    try (Fd in = NoFollowFiles.open(file)) {
      long length = Stat.of(in).size() / Long.BYTES * Long.BYTES - position;
      if (length > 0) {
        DataInputStream records =
            new DataInputStream(new BufferedInputStream(in.stream(position, length), 1 << 16));
        for (long end = position + length; position < end; position += Long.BYTES) {
          ids.add(records.readLong());
        }
      }
    } catch (Errno e) {
      if (!e.isAbsence()) {
        throw e;
      }
    }
    return ids.contains(id);
  }
}
