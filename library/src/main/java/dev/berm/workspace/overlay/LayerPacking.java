package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.format.PackWriter;
import dev.berm.git.format.RefFiles;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.SyncBatch;
import java.io.IOException;
import java.util.List;

/**
 * Packs the loose objects of a layer if there are many. Each would be a change of its own, and a
 * commit of many files would take twice the time and memory to show, apply and undo.
 */
final class LayerPacking {
  /** "git gc --auto" samples the same one of the 256 folders, with the same threshold. */
  private static final String SAMPLE = "17";

  private static final int MAX_IN_SAMPLE = 27;

  private LayerPacking() {}

  /** Does nothing unless the folder is git's "objects". It can be repeated after a crash. */
  static void packIfMany(ChangeStore store, FilePath folder, FilePath upper) throws IOException {
    FilePath packs = upper.child("pack");
    if (!folder.name().equals(ObjectChanges.FOLDER)
        || !folder.names().contains(".git")
        || !(RefFiles.isGitFolder(folder.parent()) || RefFiles.isGitFolder(upper.parent()))
        || !Stat.isFolder(upper.child(SAMPLE))
        || NoFollowFiles.listIfPossible(upper.child(SAMPLE)).size() <= MAX_IN_SAMPLE
        || Stat.of(packs).filter(stat -> !stat.isFolder()).isPresent()) {
      return;
    }
    FilePath drafts = store.launch().folder().child("pack");
    NoFollowDirs.removeTree(drafts);
    NoFollowFiles.makeFolders(drafts);
    PackWriter writer = new PackWriter(upper);
    try {
      String name = writer.write(drafts);
      if (writer.isEmpty()) {
        return;
      }
      int mode = Stat.of(upper).map(Stat::permissions).orElse(0700);
      if (!Stat.exists(packs)) {
        int onHost = Stat.of(folder.child("pack")).map(Stat::mode).orElse(mode);
        NoFollowDirs.makeFolder(packs, onHost | 0700);
      }
      SyncBatch batch = new SyncBatch();
      for (String file : List.of(name + ".pack", name + ".idx")) {
        NoFollowDirs.setMode(drafts.child(file), mode & 0444);
        NoFollowDirs.replace(drafts.child(file), packs.child(file));
        batch.add(packs.child(file));
      }
      batch.addName(packs);
      batch.run();
    } catch (IOException e) {
      NoFollowDirs.removeTree(drafts); // the loose objects still work, and need no more room
      return;
    }
    writer.removeLoose();
  }
}
