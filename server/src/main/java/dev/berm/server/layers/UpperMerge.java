package dev.berm.server.layers;

import dev.berm.core.os.Stat;
import java.io.IOException;
import java.util.List;
import java.util.Set;

/** Lists a sandbox's files as overlayfs shows them, from its upper layer and the lower manifest. */
final class UpperMerge {
  /** Takes the entries, in an archive's order. */
  interface Sink {
    /** Its data comes next in the archive. */
    void written(ArchiveEntry entry) throws IOException;

    void kept(StoredEntry lower) throws IOException;
  }

  private UpperMerge() {}

  /** In a root that is not mounted, the archive has every file. */
  static void run(ArchiveReader upper, List<LayerFolder> stack, Set<Root> mounted, Sink sink)
      throws IOException {
    try (ManifestReader lower = new ManifestReader(mounted.isEmpty() ? List.of() : stack)) {
      while (true) {
        ArchiveEntry entry = upper.next();
        while (lower.isBefore(entry)) {
          StoredEntry passed = lower.take();
          // What is in no tree was copied into the upper layer, and has been removed from there.
          if (passed.inTree() && passed.entry().depth() > 0) {
            sink.kept(passed);
          } else {
            lower.skipChildren(passed.entry());
          }
        }
        if (entry.isEnd()) {
          return;
        }
        boolean merges =
            entry.depth() == 0
                ? mounted.contains(Root.of(entry))
                : entry.isFolder() && !entry.isOpaque();
        if (lower.takeAt(entry).isPresent() && !merges) {
          lower.skipChildren(entry);
        }
        // The only device that a sandbox can make is a whiteout, which must not reach a layer.
        if (entry.kind() != Stat.Kind.DEVICE) {
          sink.written(entry);
        }
      }
    }
  }
}
