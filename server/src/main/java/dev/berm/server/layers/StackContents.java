package dev.berm.server.layers;

import static java.util.Comparator.naturalOrder;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;

/** Reads and checks the contents of a stack's files. */
final class StackContents {
  /** A start waits for one lstat of each file, so those of a batch run on every processor. */
  private static final int BATCH_SIZE = 2048;

  private record TreeFile(ArchiveEntry entry, Fd tree, String path) {
    Optional<String> damage() {
      return StackContents.damage(entry, path, Stat.at(tree, path));
    }
  }

  private final List<LayerFolder> layers;

  StackContents(List<LayerFolder> layers) {
    this.layers = layers;
  }

  /**
   * Throws unless each file is there with its size, mode and time. Only what is in a data file has
   * its bytes checked, when it is read. Returns the disk space that the files need.
   */
  long verify() throws DamagedLayerException {
    List<Fd> trees = new ArrayList<>();
    try (ManifestReader manifest = new ManifestReader(layers)) {
      long[] dataSizes = new long[layers.size()];
      for (LayerFolder layer : layers) {
        dataSizes[trees.size()] = Stat.of(layer.data()).map(Stat::size).orElse(0L);
        trees.add(openTree(layer));
        FolderTimes.verify(layer, trees.getLast());
      }
      long bytes = 0;
      EntryPaths paths = new EntryPaths();
      List<TreeFile> batch = new ArrayList<>();
      while (manifest.hasNext()) {
        StoredEntry stored = manifest.take();
        String path = ArchiveEntry.decode(paths.next(stored.entry()).orElse(""));
        if (stored.inTree()) {
          batch.add(new TreeFile(stored.entry(), trees.get(stored.layer()), path));
        } else if (stored.offset() + stored.length() > dataSizes[stored.layer()]) {
          throw new DamagedLayerException("a layer's data is missing or cut short");
        }
        bytes += stored.diskBytes();
        if (batch.size() == BATCH_SIZE || !manifest.hasNext()) {
          requireIntact(batch);
          batch.clear();
        }
      }
      return bytes;
    } finally {
      trees.forEach(Fd::close);
    }
  }

  private static Fd openTree(LayerFolder layer) throws DamagedLayerException {
    try {
      return NoFollowFiles.locate(layer.tree());
    } catch (Errno e) {
      throw new DamagedLayerException("a layer", e);
    }
  }

  private static void requireIntact(List<TreeFile> files) throws DamagedLayerException {
    // A short-circuiting search would leave threads at work while the trees are closed.
    requireNone(files.parallelStream().flatMap(file -> file.damage().stream()).min(naturalOrder()));
  }

  private static void requireNone(Optional<String> damage) throws DamagedLayerException {
    if (damage.isPresent()) {
      throw new DamagedLayerException(damage.get());
    }
  }

  private static Optional<String> damage(ArchiveEntry entry, String path, Optional<Stat> stat) {
    if (stat.isEmpty()) {
      return Optional.of(path + " is missing");
    }
    Stat found = stat.get();
    boolean changed =
        found.kind() != entry.kind()
            || (found.isFile()
                && (found.size() != entry.size() || found.mode() != entry.permissions()))
            || (entry.fitsAnyDisk() && found.modified() != entry.modified());
    return changed ? Optional.of(path + " has been changed") : Optional.empty();
  }

  /** The path is from {@link EntryPaths}, and is needed only for an entry in a tree. */
  Extents extents(StoredEntry stored, Optional<String> path) {
    return sink ->
        stored.inTree() ? sendFile(stored, path.orElse(""), sink) : sendData(stored, sink);
  }

  private long sendFile(StoredEntry stored, String path, Extents.Sink sink) throws IOException {
    long size = stored.entry().size();
    FilePath saved = layers.get(stored.layer()).inTree(path);
    requireNone(damage(stored.entry(), ArchiveEntry.decode(path), Stat.of(saved)));
    try (Fd file = NoFollowFiles.open(saved)) {
      DataInputStream in = new DataInputStream(file.stream(0, size));
      for (long at = 0; at < size; at += Extents.MAX_LENGTH) {
        byte[] data = new byte[(int) Math.min(size - at, Extents.MAX_LENGTH)];
        in.readFully(data);
        sink.accept(at, data);
      }
    }
    return stored.entry().checksum();
  }

  private long sendData(StoredEntry stored, Extents.Sink sink) throws IOException {
    try (Fd file = openData(stored)) {
      CRC32C crc = new CRC32C();
      InputStream checked =
          new CheckedInputStream(file.stream(stored.offset(), stored.length()), crc);
      long _ = checked.transferTo(OutputStream.nullOutputStream());
      if ((int) crc.getValue() != stored.crc()) {
        throw new DamagedLayerException("a layer's data has been changed");
      }
      InputStream bytes = new BufferedInputStream(file.stream(stored.offset(), stored.length()));
      return Extents.in(new DataInputStream(bytes), stored.entry().size()).sendTo(sink);
    }
  }

  private Fd openData(StoredEntry stored) throws DamagedLayerException {
    try {
      return NoFollowFiles.open(layers.get(stored.layer()).data());
    } catch (Errno e) {
      throw new DamagedLayerException("a layer's data", e);
    }
  }
}
