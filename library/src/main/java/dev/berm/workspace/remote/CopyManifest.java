package dev.berm.workspace.remote;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.os.FdStreams;
import dev.berm.workspace.remote.CopyEntry.Stamp;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;

/**
 * What a run has sent. It stays on this machine, and alone decides what counts as changed and where
 * a change may go.
 *
 * @param folders parents first
 * @param boundaries the plan's mounts, and the paths that could not be sent
 * @param layers for each boundary that is writable
 */
public record CopyManifest(
    String run,
    Map<FilePath, CopyFolder> folders,
    NavigableSet<FilePath> boundaries,
    Map<FilePath, CopyLayer> layers) {
  private static final int VERSION = 1;

  /** The innermost boundary at or above a path. */
  Optional<FilePath> boundaryOf(FilePath path) {
    for (FilePath at = path; !at.isRoot(); at = at.parent()) {
      if (boundaries.contains(at)) {
        return Optional.of(at);
      }
    }
    return Optional.empty();
  }

  /** Empty if the sandbox may not write the path. */
  Optional<CopyLayer> layerOf(FilePath path) {
    return boundaryOf(path).map(layers::get);
  }

  /** Whether a path is or holds a boundary, and so must not be removed or replaced as a whole. */
  boolean isPinned(FilePath path) {
    return path.containsAny(boundaries);
  }

  /** Empty if the folder was not sent. */
  Map<String, CopyEntry> filesIn(FilePath folder) {
    CopyFolder found = folders.get(folder);
    return found == null ? new LinkedHashMap<>() : found.files();
  }

  static CopyManifest read(FilePath file) throws IOException {
    try (Fd fd = NoFollowFiles.open(file)) {
      DataInputStream in = FdStreams.input(fd);
      if (in.readInt() != VERSION) {
        throw new IOException(file + " is of a later version of Berm");
      }
      CopyManifest manifest =
          new CopyManifest(in.readUTF(), new LinkedHashMap<>(), new TreeSet<>(), new HashMap<>());
      for (int left = in.readInt(); left > 0; left--) {
        FilePath path = readPath(in);
        manifest.boundaries.add(path);
        if (in.readBoolean()) {
          manifest.layers.put(
              path, new CopyLayer(readPath(in), readPath(in), readPath(in), in.readBoolean()));
        }
      }
      for (int left = in.readInt(); left > 0; left--) {
        FilePath path = readPath(in);
        int mode = in.readInt();
        Stamp digest = new Stamp(true, in.readLong(), in.readLong());
        byte[] packed = new byte[in.readInt()];
        in.readFully(packed);
        manifest.folders.put(path, new CopyFolder(mode, digest, packed));
      }
      return manifest;
    } catch (EOFException e) {
      throw new IOException(file + " is damaged", e);
    }
  }

  void write(FilePath file) throws IOException {
    NoFollowFiles.replace(file, fd -> write(FdStreams.output(fd, false)));
  }

  private void write(DataOutputStream out) throws IOException {
    out.writeInt(VERSION);
    out.writeUTF(run);
    out.writeInt(boundaries.size());
    for (FilePath path : boundaries) {
      writePath(out, path);
      CopyLayer layer = layers.get(path);
      out.writeBoolean(layer != null);
      if (layer != null) {
        writePath(out, layer.top());
        writePath(out, layer.lower());
        writePath(out, layer.upper());
        out.writeBoolean(layer.staged());
      }
    }
    out.writeInt(folders.size());
    for (Map.Entry<FilePath, CopyFolder> entry : folders.entrySet()) {
      CopyFolder folder = entry.getValue();
      writePath(out, entry.getKey());
      out.writeInt(folder.mode);
      out.writeLong(folder.digest.first());
      out.writeLong(folder.digest.second());
      out.writeInt(folder.packed.length);
      out.write(folder.packed);
    }
    out.flush();
  }

  private static FilePath readPath(DataInputStream in) throws IOException {
    byte[] bytes = new byte[in.readUnsignedShort()];
    in.readFully(bytes);
    return FilePath.of(OsText.decode(bytes));
  }

  private static void writePath(DataOutputStream out, FilePath path) throws IOException {
    byte[] bytes = OsText.encode(path.toString());
    out.writeShort(bytes.length);
    out.write(bytes);
  }
}
