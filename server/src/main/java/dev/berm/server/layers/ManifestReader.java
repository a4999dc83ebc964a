package dev.berm.server.layers;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import java.io.BufferedInputStream;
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
  private DataInputStream in = new DataInputStream(InputStream.nullInputStream());
  private int expectedCrc;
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
    try {
      if (file.isPresent()) {
        begin(file.get());
      }
    } catch (IOException e) {
      close();
      throw new DamagedLayerException(WHAT, e);
    }
  }

  private void begin(Fd manifest) throws IOException {
    long size = Math.max(0, Stat.of(manifest).size() - Integer.BYTES);
    expectedCrc = new DataInputStream(manifest.stream(size, Integer.BYTES)).readInt();
    in =
        new DataInputStream(
            new BufferedInputStream(
                new CheckedInputStream(manifest.stream(0, size), crc), 1 << 16));
    LayerFolder.readVersion(in);
    advance();
  }

  private void advance() throws IOException {
    ArchiveEntry last = next.entry();
    next = StoredEntry.read(in);
    ArchiveEntry entry = next.entry();
    boolean intact =
        entry.isEnd()
            ? in.read() < 0 && (int) crc.getValue() == expectedCrc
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
