package dev.berm.server.layers;

import dev.berm.core.os.Fd;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.FdStreams;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;

/**
 * Lists the folders of one layer's tree with their modification times, which change when a name is
 * added or removed. An overlay would show an added file, or one whose whiteout is gone, and no
 * manifest names either.
 */
final class FolderTimes {
  private final DataOutputStream out;

  FolderTimes(Fd file) throws IOException {
    out = FdStreams.output(file, false);
    LayerFolder.writeVersion(out);
  }

  /** The path is from {@link EntryPaths}, and so never empty. */
  void add(String path, long modified) throws IOException {
    out.writeUTF(path);
    out.writeLong(modified);
  }

  void finish() throws IOException {
    out.writeUTF("");
    out.flush();
  }

  long bytes() {
    return out.size();
  }

  static void verify(LayerFolder layer, Fd tree) throws DamagedLayerException {
    try (Fd file = NoFollowFiles.open(layer.folderTimes())) {
      DataInputStream in = FdStreams.input(file);
      LayerFolder.readVersion(in);
      for (String path = in.readUTF(); !path.isEmpty(); path = in.readUTF()) {
        String name = ArchiveEntry.decode(path);
        long modified = in.readLong();
        if (Stat.at(tree, name).filter(found -> found.modified() == modified).isEmpty()) {
          throw new DamagedLayerException("the folder " + name + " has been changed");
        }
      }
    } catch (IOException e) {
      throw new DamagedLayerException("a layer's list of folders", e);
    }
  }
}
