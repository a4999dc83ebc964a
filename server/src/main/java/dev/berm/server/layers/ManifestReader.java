package dev.berm.server.layers;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.os.FdStreams;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Optional;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;

/** Reads a manifest, one entry ahead. It is known to be whole only once the end is reached. */
final class ManifestReader implements AutoCloseable {
  private static final String WHAT = "the list of files";

  private final Optional<Fd> file;
  private final int layers;
  private final CRC32C crc = new CRC32C();
  private final DataInputStream in;
  private StoredEntry next = StoredEntry.END;

  /** Reads that of a stack's top layer. An empty stack has no entries. */
  ManifestReader(List<LayerFolder> stack) throws DamagedLayerException {
    layers = stack.size();
    try {
      file =
          layers == 0
              ? Optional.empty()
              : Optional.of(NoFollowFiles.open(stack.getLast().manifest()));
    } catch (Errno e) {
      throw new DamagedLayerException(WHAT, e);
    }
    InputStream bytes =
        file.isPresent() ? FdStreams.input(file.get()) : InputStream.nullInputStream();
    in = new DataInputStream(new CheckedInputStream(bytes, crc));
    try {
      if (file.isPresent()) {
        readVersion();
        advance();
      }
    } catch (IOException e) {
      close();
      throw new DamagedLayerException(WHAT, e);
    }
  }

  private void readVersion() throws IOException {
    if (in.readLong() != LayerFolder.MAGIC) {
      throw new IOException("it has been changed");
    }
    int version = in.readInt();
    if (version != LayerFolder.VERSION) {
      throw new IOException("it has version " + version + ", which needs a newer Berm");
    }
  }

  private void advance() throws IOException {
    ArchiveEntry last = next.entry();
    next = StoredEntry.read(in);
    ArchiveEntry entry = next.entry();
    boolean intact =
        entry.isEnd()
            ? (int) crc.getValue() == in.readInt()
            : next.layer() < layers
                && entry.depth() >= 0
                && entry.depth() <= last.depth() + 1
                && (entry.depth() > 0 || Root.named(entry.name()).isPresent());
    if (!intact) {
      throw new IOException("it has been changed");
    }
  }

  boolean hasNext() {
    return !next.entry().isEnd();
  }

  int nextDepth() {
    return next.entry().depth();
  }

  boolean isBefore(ArchiveEntry other) {
    return next.entry().precedes(other);
  }

  StoredEntry take() throws DamagedLayerException {
    StoredEntry taken = next;
    try {
      advance();
    } catch (IOException e) {
      throw new DamagedLayerException(WHAT, e);
    }
    return taken;
  }

  /** Takes the next entry if it has the other's place. Take all that are before that first. */
  Optional<StoredEntry> takeAt(ArchiveEntry other) throws DamagedLayerException {
    return other.precedes(next.entry()) ? Optional.empty() : Optional.of(take());
  }

  /** Skips all that is in the entry that was taken last. */
  void skipChildren(ArchiveEntry taken) throws DamagedLayerException {
    while (next.entry().depth() > taken.depth()) {
      take();
    }
  }

  @Override
  public void close() {
    file.ifPresent(Fd::close);
  }
}
