package dev.berm.workspace.overlay;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.git.format.GitIndex;
import dev.berm.git.format.RefFiles;
import dev.berm.os.NoFollowDirs;
import dev.berm.policy.files.ProtectedPaths;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * After a run, takes refs, reflogs and indexes out of the layers, and stores them as {@link
 * GitEdits}. In a repository that the run created, replaced or damaged, they stay files. It can be
 * repeated after a crash.
 */
final class GitStateExtractor {
  private final ChangeStore store;
  private final ProtectedPaths protectedPaths;
  private final Map<FilePath, GitEdits> edits;
  private final Set<FilePath> extracted = new HashSet<>();

  private GitStateExtractor(ChangeStore store, StoredGitEdits earlier) {
    this.store = store;
    this.protectedPaths = store.protectedPaths();
    this.edits = new TreeMap<>(earlier.folders());
  }

  static void run(ChangeStore store) throws IOException {
    StoredGitEdits record = StoredGitEdits.of(store);
    if (GitStateWriter.wasCutShort(store)) {
      Set<FilePath> written = new HashSet<>();
      record.folders().keySet().forEach(git -> written.addAll(filesOf(git, true)));
      remove(store, written);
      return;
    }
    if (record.start() != store.start()) {
      GitStateExtractor extractor = new GitStateExtractor(store, record);
      Set<FilePath> gitFolders = extractor.protectedPaths.gitFolders();
      for (UpperDir dir : store.layers()) {
        if (!dir.protectedOnly() && Stat.isFolder(dir.pathOf(dir.root()))) {
          extractor.visit(
              dir, dir.root(), gitFolders.stream().filter(dir.root()::within).findFirst());
        }
      }
      boolean hadNone = record.folders().isEmpty();
      record = StoredGitEdits.of(extractor.edits.values(), extractor.extracted, store.start());
      if (!hadNone || !record.folders().isEmpty()) {
        record.save(store);
      }
    }
    remove(store, record.paths());
  }

  private static void remove(ChangeStore store, Set<FilePath> paths) throws IOException {
    for (FilePath path : paths) {
      Optional<UpperDir> layer = store.layerOf(path).filter(own -> own.has(path));
      if (layer.isPresent()) {
        NoFollowDirs.removeTree(layer.get().pathOf(path));
      }
    }
  }

  private static List<FilePath> filesOf(FilePath git, boolean withIndex) {
    Stream<String> index = withIndex ? Stream.of(GitEdits.INDEX) : Stream.empty();
    return Stream.concat(RefFiles.TOPS.stream(), index).map(git::child).toList();
  }

  private void visit(UpperDir dir, FilePath folder, Optional<FilePath> above) throws IOException {
    FilePath upper = dir.pathOf(folder);
    if (OverlayNormalizer.isTooDeep(upper)
        || !Stat.isFolder(folder)
        || protectedPaths.protects(folder, false)) {
      return;
    }
    if (NoFollowDirs.isOpaque(upper)) {
      edits.keySet().removeIf(git -> git.within(folder));
      return;
    }
    boolean starts = folder.name().equals(".git") || protectedPaths.gitFolders().contains(folder);
    Optional<FilePath> outermost = above.isEmpty() && starts ? Optional.of(folder) : above;
    boolean isGit = outermost.isPresent() && RefFiles.isGitFolder(folder);
    if (isGit && filesOf(folder, true).stream().anyMatch(path -> Stat.exists(dir.pathOf(path)))) {
      extract(dir, folder, outermost.orElseThrow());
    }
    for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(upper)) {
      FilePath child = folder.child(entry.name());
      if (entry.kind() != Stat.Kind.FOLDER) {
        if (!edits.isEmpty()) {
          edits.keySet().removeIf(git -> git.within(child));
        }
      } else if (!(isGit
          && (RefFiles.TOPS.contains(entry.name()) || entry.name().equals(ObjectChanges.FOLDER)))) {
        visit(dir, child, outermost);
      }
    }
  }

  private void extract(UpperDir dir, FilePath git, FilePath outermost) {
    Optional<GitEdits> earlier = Optional.ofNullable(edits.remove(git));
    Baseline baseline = new Baseline(store.folder());
    if (earlier.isEmpty() && filesOf(git, true).stream().anyMatch(baseline::knows)) {
      return; // an earlier run left them as files, whose conflicts only the baseline can tell
    }
    try {
      LayerRefs refs = new LayerRefs(store, git, protectedPaths);
      FilePath common = RefFiles.commonFolder(git);
      LayerRefs branches = common.equals(git) ? refs : new LayerRefs(store, common, protectedPaths);
      GitEdits now = refs.edits(outermost, branches);
      GitEdits all = refs.withoutHosts(earlier.map(own -> own.then(now)).orElse(now));
      FilePath path = git.child(GitEdits.INDEX);
      FilePath own = dir.pathOf(path);
      Optional<FilePath> before =
          all.index().isPresent()
              ? all.index().get().before()
              : indexAtLaunch(path, refs.hasLaunchCopy());
      boolean knowsBefore =
          before.isPresent()
              || all.index().isPresent()
              || refs.hasLaunchCopy()
              || !Stat.exists(path);
      Optional<FilePath> after = Optional.of(own).filter(GitStateExtractor::isReadable);
      boolean extractsIndex =
          (after.isPresent() || Stat.is(own, Stat.Kind.DEVICE))
              && knowsBefore
              && !baseline.knows(path)
              && !protectedPaths.protects(path, false);
      Optional<GitEdits.IndexEdit> index =
          extractsIndex
              ? Optional.of(new GitEdits.IndexEdit(before, after))
                  .filter(files -> differ(files, git))
              : all.index().filter(_ -> !Stat.exists(own));
      edits.put(git, all.with(all.refs().values(), index));
      extracted.addAll(filesOf(git, extractsIndex));
    } catch (IOException e) {
      // The refs cannot be parsed. They stay in the layer, and are compared and applied as files.
    }
  }

  private static boolean isReadable(FilePath file) {
    return Stat.of(file).filter(stat -> stat.isFile() && (stat.mode() & 0400) != 0).isPresent();
  }

  private Optional<FilePath> indexAtLaunch(FilePath index, boolean wasCopied) {
    return Optional.of(store.launch().copyOf(index))
        .filter(Stat::exists)
        .or(() ->
            Optional.of(index).filter(_ -> !wasCopied && !store.launch().mayHaveChanged(index)));
  }

  /** Every "git status" rewrites the index, so only its entries count. */
  private static boolean differ(GitEdits.IndexEdit index, FilePath git) {
    if (index.before().isEmpty() || index.after().isEmpty()) {
      return index.before().isPresent() || index.after().isPresent();
    }
    Optional<String> digest = GitIndex.digest(index.before().get(), git);
    return digest.isEmpty() || !digest.equals(GitIndex.digest(index.after().get(), git));
  }
}
