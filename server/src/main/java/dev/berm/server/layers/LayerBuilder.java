package dev.berm.server.layers;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.os.FdStreams;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.SyncBatch;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;

/** Writes one layer, from a sandbox's files and the manifest of its last save. */
final class LayerBuilder implements UpperMerge.Sink, AutoCloseable {
  /** The layer would take more space than the save may use. */
  static final class TooLargeException extends IOException {}

  /**
   * What a save starts from.
   *
   * @param base the layers that the sandbox has mounted
   * @param last its last save, whose data is reused where a file has not changed
   * @param onLast whether the new layer goes on top of that. Otherwise it holds every file.
   * @param withTree whether to keep files in a form that can be mounted
   */
  record Sources(
      List<LayerFolder> base, List<LayerFolder> last, boolean onLast, boolean withTree) {}

  private final LayerFolder layer;
  private final Sources sources;
  private final ArchiveReader archive;
  private final long mostBytes;
  private final int index;
  private final SyncBatch batch = new SyncBatch();
  private final FolderTimes times;
  private final TreeWriter tree;
  private final EntryPaths paths = new EntryPaths();
  private final List<RootSummary> roots = new ArrayList<>();
  private final CRC32C crc = new CRC32C();
  private final ManifestReader previous;
  private final DataOutputStream manifest;
  private final Fd dataFile;
  private final DataFileWriter data;
  private long contentBytes;
  private long reserveCheckedUpTo;
  private boolean changed;

  /** The caller closes the three files, which are the layer's. */
  LayerBuilder(
      LayerFolder layer,
      Fd manifestFile,
      Fd dataFile,
      Fd timesFile,
      Sources sources,
      ArchiveReader archive,
      long mostBytes)
      throws IOException {
    this.layer = layer;
    this.sources = sources;
    this.archive = archive;
    this.mostBytes = mostBytes;
    index = sources.onLast ? sources.last.size() : 0;
    changed = !sources.onLast;
    this.dataFile = dataFile;
    data = new DataFileWriter(dataFile);
    times = new FolderTimes(timesFile);
    tree = new TreeWriter(batch, times);
    manifest =
        new DataOutputStream(new CheckedOutputStream(FdStreams.output(manifestFile, false), crc));
    LayerFolder.writeVersion(manifest);
    previous = new ManifestReader(sources.last);
  }

  @Override
  public void written(ArchiveEntry entry) throws IOException {
    add(entry.saved(entry.checksum()), Optional.empty());
  }

  @Override
  public void kept(StoredEntry lower) throws IOException {
    add(lower.entry(), Optional.of(lower));
  }

  private void add(ArchiveEntry entry, Optional<StoredEntry> lower) throws IOException {
    removeAllBefore(entry);
    Optional<StoredEntry> old = previous.takeAt(entry);
    if (!entry.isFolder()) {
      previous.skipChildren(entry);
    }
    tree.leaveTo(entry.depth());
    Optional<String> path = paths.next(entry);
    boolean inTree =
        sources.withTree && path.isPresent() && (entry.isFolder() || entry.fitsAnyDisk());
    if (inTree && entry.isFolder()) {
      tree.enter(entry, path.orElseThrow(), layer);
    }
    if (!inTree && old.isPresent()) {
      hide(old.get(), path);
    }
    changed |= old.isEmpty() || old.get().inTree() != inTree || differs(old.get().entry(), entry);

    Optional<StoredEntry> reused = old.filter(it -> canReuse(it, entry, inTree));
    if (entry.hasData() && lower.isEmpty() && reused.isPresent()) {
      archive.skipData();
    }
    // Every layer has the roots, since each is a lower folder of an overlay.
    if (reused.isPresent() && sources.onLast && entry.depth() > 0) {
      StoredEntry same = reused.get();
      list(new StoredEntry(entry, same.layer(), inTree, same.offset(), same.length(), same.crc()));
    } else {
      Extents extents =
          reused.isPresent()
              ? new StackContents(sources.last).extents(reused.get(), path)
              : lower.isPresent()
                  ? new StackContents(sources.base).extents(lower.get(), path)
                  : sink -> archive.data().sendTo(sink);
      list(store(entry, inTree ? path : Optional.empty(), counted(extents)));
    }
  }

  private void list(StoredEntry stored) throws IOException {
    stored.write(manifest);
    if (stored.entry().depth() == 0) {
      roots.add(new RootSummary(stored));
    } else {
      roots.getLast().add(stored);
    }
    requireRoom();
  }

  /** A root's time alone is worth no layer. An empty /tmp gets a new one at each start. */
  private static boolean differs(ArchiveEntry old, ArchiveEntry entry) {
    return entry.depth() > 0
        ? !old.equals(entry)
        : old.mode() != entry.mode() || !old.xattrs().equals(entry.xattrs());
  }

  private static boolean canReuse(StoredEntry old, ArchiveEntry entry, boolean inTree) {
    return old.inTree() == inTree
        && (inTree ? old.entry().equals(entry) : entry.hasData() && entry.hasSameData(old.entry()));
  }

  private StoredEntry store(ArchiveEntry entry, Optional<String> treePath, Extents extents)
      throws IOException {
    if (treePath.isEmpty()) {
      return entry.hasData()
          ? data.append(entry, index, extents)
          : new StoredEntry(entry, index, false, 0, 0, 0);
    }
    FilePath path = layer.inTree(treePath.get());
    long checksum = entry.checksum();
    switch (entry.kind()) {
      case FOLDER -> tree.makeFolders();
      case LINK -> tree.makeLink(entry, path);
      default -> checksum = tree.makeFile(entry, path, extents);
    }
    if (!entry.isFolder()) { // an inode, and the rest of the last block
      contentBytes += StoredEntry.OVERHEAD + Math.floorMod(-entry.size(), StoredEntry.BLOCK);
    }
    return new StoredEntry(entry.saved(checksum), index, true, 0, 0, 0);
  }

  private Extents counted(Extents extents) {
    return sink ->
        extents.sendTo((offset, bytes) -> {
          contentBytes += bytes.length;
          requireRoom();
          sink.accept(offset, bytes);
        });
  }

  private void removeAllBefore(ArchiveEntry entry) throws IOException {
    while (previous.isBefore(entry)) {
      StoredEntry removed = previous.take();
      previous.skipChildren(removed.entry());
      tree.leaveTo(removed.entry().depth());
      hide(removed, paths.next(removed.entry()));
      changed = true;
    }
  }

  private void hide(StoredEntry old, Optional<String> path) throws Errno {
    if (sources.onLast && old.inTree()) {
      tree.makeWhiteout(layer.inTree(path.orElseThrow()));
      contentBytes += StoredEntry.OVERHEAD;
    }
  }

  private long bytes() {
    return contentBytes
        + manifest.size()
        + times.bytes()
        + (tree.folderCount() + 4) * StoredEntry.BLOCK;
  }

  private void requireRoom() throws IOException {
    if (changed && bytes() > mostBytes) {
      throw new TooLargeException();
    }
    if (changed && bytes() > reserveCheckedUpTo) { // other saves use the disk meanwhile
      DiskReserve.require(dataFile, Extents.MAX_LENGTH);
      reserveCheckedUpTo = bytes() + Extents.MAX_LENGTH;
    }
  }

  /** Flushes the layer to the disk and returns its size, unless no file has changed. */
  OptionalLong finish() throws IOException {
    removeAllBefore(ArchiveEntry.END);
    if (!changed) {
      return OptionalLong.empty();
    }
    tree.leaveTo(0);
    times.finish();
    data.flush();
    ArchiveEntry.END.write(manifest);
    manifest.writeInt((int) crc.getValue());
    manifest.flush();
    requireRoom();
    NoFollowDirs.makeFile(layer.summary(), RootSummary.encode(roots));
    List.of(
            layer.summary(),
            layer.manifest(),
            layer.folderTimes(),
            layer.data(),
            layer.tree(),
            layer.path())
        .forEach(batch::add);
    batch.addName(layer.path().parent());
    batch.run();
    return OptionalLong.of(bytes());
  }

  @Override
  public void close() {
    previous.close();
    tree.close();
  }
}
