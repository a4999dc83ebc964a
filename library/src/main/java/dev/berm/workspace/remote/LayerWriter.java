package dev.berm.workspace.remote;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.function.ToIntBiFunction;

/** Writes entries into the upper folders of layers, over whatever they have. It follows no link. */
final class LayerWriter {
  private final ToIntBiFunction<CopyLayer, FilePath> modeOfParent;

  /** The upper folders that are open to their owner for now, parents first, with their modes. */
  private final SequencedMap<FilePath, Integer> folders = new LinkedHashMap<>();

  LayerWriter(ToIntBiFunction<CopyLayer, FilePath> modeOfParent) {
    this.modeOfParent = modeOfParent;
  }

  void putFolder(CopyLayer layer, FilePath path, int mode) throws IOException {
    folders.put(makeFolder(layer, path), mode);
  }

  /** The content gets its name only once it is whole. */
  void putFile(CopyLayer layer, FilePath path, NoFollowFiles.Content content) throws IOException {
    FilePath upper = clear(layer, path);
    FilePath draft = layer.upper().parent().child("draft");
    NoFollowDirs.remove(draft);
    try (Fd file = NoFollowFiles.create(draft)) {
      content.writeTo(file);
      NoFollowDirs.replace(draft, upper);
    } catch (IOException e) {
      NoFollowDirs.tryRemoveTree(draft);
      throw e;
    }
  }

  void putLink(CopyLayer layer, FilePath path, String target) throws IOException {
    NoFollowDirs.makeLink(clear(layer, path), target);
  }

  void putWhiteout(CopyLayer layer, FilePath path) throws IOException {
    NoFollowDirs.makeWhiteout(clear(layer, path));
  }

  void setFolderModes() throws IOException {
    for (Map.Entry<FilePath, Integer> folder : folders.reversed().entrySet()) {
      NoFollowDirs.setMode(folder.getKey(), folder.getValue() & 0777);
    }
  }

  private FilePath clear(CopyLayer layer, FilePath path) throws IOException {
    makeFolder(layer, path.parent());
    FilePath upper = layer.upperOf(path);
    if (Stat.exists(upper)) {
      NoFollowDirs.removeTree(upper);
    }
    return upper;
  }

  private FilePath makeFolder(CopyLayer layer, FilePath path) throws IOException {
    FilePath upper = layer.upperOf(path);
    if (folders.containsKey(upper)) {
      return upper;
    }
    if (path.equals(layer.top())) {
      NoFollowFiles.makeFolders(upper);
    } else {
      makeFolder(layer, path.parent());
      Optional<Stat> stat = Stat.of(upper);
      if (stat.isEmpty()) {
        NoFollowDirs.makeFolder(upper);
      } else if (!stat.get().isFolder()) {
        // An earlier run had removed the lower folder, whose entries must stay removed.
        NoFollowDirs.remove(upper);
        NoFollowDirs.makeFolder(upper);
        for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(layer.lowerOf(path))) {
          NoFollowDirs.makeWhiteout(upper.child(entry.name()));
        }
      }
    }
    NoFollowDirs.restoreOwnerRights(upper);
    folders.put(upper, modeOfParent.applyAsInt(layer, path));
    return upper;
  }
}
