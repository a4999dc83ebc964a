package dev.berm.server.layers;

import dev.berm.core.os.FilePath;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Writes the archive that brings a new sandbox whatever of a stack its overlays do not show. */
record StackCopy(List<LayerFolder> stack, Map<Root, RootSummary> roots, Set<Root> mounted) {
  void run(ArchiveAccess access) throws IOException {
    Map<Root, Set<FilePath>> copied = new EnumMap<>(Root.class);
    for (Map.Entry<Root, RootSummary> saved : roots.entrySet()) {
      Root root = saved.getKey();
      if (saved.getValue().needsCopy(mounted.contains(root))) {
        FilePath path =
            access
                .pathOf(root)
                .orElseThrow(() ->
                    new IOException(
                        "it has no "
                            + root.usualPath()
                            + " of its own under this template and backend"));
        Set<FilePath> covered = new HashSet<>();
        access
            .mountPointsIn(path)
            .forEach(point -> covered.add(point.moved(path, FilePath.of(root.word))));
        copied.put(root, covered);
      }
    }
    if (!copied.isEmpty()) {
      access.unpack(archive -> {
        try (ManifestReader manifest = new ManifestReader(stack)) {
          while (manifest.hasNext()) {
            StoredEntry top = manifest.take();
            Set<FilePath> covered = copied.get(Root.of(top.entry()));
            if (covered == null) {
              manifest.skipChildren(top.entry());
            } else {
              writeRoot(top.entry(), manifest, covered, archive);
            }
          }
        }
        ArchiveEntry.END.write(archive);
      });
    }
  }

  /** A mounted folder is sent only if something in it is, to get its time back afterwards. */
  private void writeRoot(
      ArchiveEntry top, ManifestReader manifest, Set<FilePath> covered, DataOutputStream archive)
      throws IOException {
    boolean isMounted = mounted.contains(Root.of(top));
    StackContents contents = new StackContents(stack);
    EntryPaths paths = new EntryPaths();
    List<ArchiveEntry> unsent = new ArrayList<>();
    Optional<String> _ = paths.next(top);
    top.write(archive);
    while (manifest.nextDepth() > 0) {
      StoredEntry stored = manifest.take();
      ArchiveEntry entry = stored.entry();
      Optional<String> path = paths.next(entry);
      while (!unsent.isEmpty() && unsent.getLast().depth() >= entry.depth()) {
        unsent.removeLast();
      }
      if (!covered.isEmpty()
          && covered.contains(FilePath.of(ArchiveEntry.decode(path.orElse(""))))) {
        manifest.skipChildren(entry);
        continue;
      }
      unsent.add(entry);
      if (!isMounted || !stored.isMountable()) {
        for (ArchiveEntry each : unsent) {
          each.write(archive);
        }
        unsent.clear();
        if (entry.hasData()) {
          contents.extents(stored, path).writeTo(archive);
        }
      }
    }
  }
}
