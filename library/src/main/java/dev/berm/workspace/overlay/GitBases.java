package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitIndex;
import dev.berm.git.format.GitObjects;
import dev.berm.git.format.Repository;
import dev.berm.os.FileContents;
import dev.berm.os.NoFollowDirs;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * Finds a merge base for a file that the user changed during the run. The index from launch names a
 * blob that both sides descend from.
 */
final class GitBases {
  private GitBases() {}

  static void recover(ChangeStore store, Baseline baseline, List<FilePath> paths)
      throws IOException {
    Map<FilePath, Set<String>> byWorkTree = new TreeMap<>();
    for (FilePath path : paths) {
      FilePath top = path.parent();
      while (!top.isRoot() && !Stat.exists(top.child(".git"))) {
        top = top.parent();
      }
      byWorkTree.computeIfAbsent(top, _ -> new HashSet<>()).add(path.relativeTo(top));
    }
    for (Map.Entry<FilePath, Set<String>> entry : byWorkTree.entrySet()) {
      Optional<Repository> repository = Repository.at(entry.getKey());
      if (repository.isPresent()) {
        recover(store, baseline, repository.get(), entry.getValue());
      }
    }
  }

  private static void recover(
      ChangeStore store, Baseline baseline, Repository repository, Set<String> names)
      throws IOException {
    FilePath git = repository.gitFolder();
    FilePath index = store.launch().copyOf(git.child("index"));
    try (GitObjects objects = new GitObjects(List.of(repository.commonFolder().child("objects")))) {
      for (Map.Entry<String, String> blob : GitIndex.blobs(index, git, names).entrySet()) {
        FilePath path = repository.workTree().resolve(blob.getKey());
        FilePath own = store.layerOf(path).orElseThrow().pathOf(path);
        FilePath base = baseline.copyOf(path);
        Optional<byte[]> content = objects.blob(blob.getValue(), OverlayNormalizer.MAX_BASE);
        if (content.isPresent() && Stat.is(own, Stat.Kind.FILE)) {
          NoFollowFiles.replace(base, content.get());
          // The mode at launch is unknown. With the run's mode, any difference is a conflict.
          NoFollowDirs.setMode(base, Stat.of(own).orElseThrow().mode() & 0777);
          if (FileContents.equal(base, own)) {
            NoFollowDirs.remove(base); // or a change of mode alone would be lost
          }
        }
      }
    }
  }
}
