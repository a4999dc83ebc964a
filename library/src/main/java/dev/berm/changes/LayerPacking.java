package dev.berm.changes;

import dev.berm.git.PackWriter;
import dev.berm.git.RefFiles;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Flush;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.List;

/**
 * Packs the loose objects of a layer if there are many. Each would be a change of its own, and a
 * commit of many files would take twice the time and memory to show, apply and undo.
 */
final class LayerPacking {
  /** Git judges by this one of the 256 folders too, and its own gc starts at as many. */
  private static final String SAMPLE = "17";

  private static final int MAX_IN_SAMPLE = 27;

  private LayerPacking() {}

  /** Takes any folder of the host's and the layer's version of it. It can be done again. */
  static void packIfMany(Held held, FilePath folder, FilePath upper) throws IOException {
    FilePath packs = upper.child("pack");
    if (!folder.name().equals(ObjectChanges.FOLDER)
        || !folder.names().contains(".git")
        || !(RefFiles.isGitFolder(folder.parent()) || RefFiles.isGitFolder(upper.parent()))
        || !Stat.is(upper.child(SAMPLE), Stat.Kind.FOLDER)
        || ExactFiles.listIfPossible(upper.child(SAMPLE)).size() <= MAX_IN_SAMPLE
        || Stat.of(packs).filter(stat -> stat.kind() != Stat.Kind.FOLDER).isPresent()) {
      return;
    }
    FilePath drafts = Settling.launchFolder(held).child("pack");
    Entries.removeTree(drafts);
    ExactFiles.makeFolders(drafts);
    PackWriter writer = new PackWriter(upper);
    try {
      String name = writer.write(drafts);
      if (writer.isEmpty()) {
        return;
      }
      int mode = Stat.of(upper).map(Stat::mode).orElse(0700) & 0777;
      if (!Stat.exists(packs)) {
        Entries.makeFolder(packs);
        Entries.setMode(packs, Stat.of(folder.child("pack")).map(Stat::mode).orElse(mode) | 0700);
      }
      Flush flush = new Flush();
      for (String file : List.of(name + ".pack", name + ".idx")) {
        Entries.setMode(drafts.child(file), mode & 0444);
        Entries.replace(drafts.child(file), packs.child(file));
        flush.add(packs.child(file));
      }
      flush.addName(packs);
      flush.run();
    } catch (IOException e) {
      Entries.removeTree(drafts); // they do as well loose, and need no more room
      return;
    }
    writer.removeLoose();
  }
}
