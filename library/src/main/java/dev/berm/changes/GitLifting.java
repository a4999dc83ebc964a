package dev.berm.changes;

import dev.berm.git.GitIndex;
import dev.berm.git.RefFiles;
import dev.berm.policy.Guards;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Takes refs, reflogs and indexes out of the layers after a run, and records them as edits. Those
 * of a repository that the run made, replaced or damaged stay files. It can be done again.
 */
final class GitLifting {
  private final Held held;
  private final Guards guards;
  private final Map<FilePath, GitEdits> edits;
  private final Set<FilePath> lifted = new HashSet<>();

  private GitLifting(Held held, GitRecord earlier) {
    this.held = held;
    this.guards = held.guards();
    this.edits = new TreeMap<>(earlier.folders());
  }

  static void run(Held held) throws IOException {
    GitRecord record = GitRecord.of(held);
    if (GitLaying.wasCutShort(held)) {
      Set<FilePath> laid = new HashSet<>();
      record.folders().keySet().forEach(git -> laid.addAll(filesOf(git, true)));
      remove(held, laid);
      return;
    }
    if (record.start() != held.start()) {
      GitLifting lifting = new GitLifting(held, record);
      for (Layer layer : held.layers()) {
        if (!layer.swept() && Stat.is(layer.held(layer.root()), Stat.Kind.FOLDER)) {
          lifting.visit(
              layer,
              layer.root(),
              lifting.guards.gitFolders().stream().filter(layer.root()::within).findFirst());
        }
      }
      boolean hadNone = record.folders().isEmpty();
      record = GitRecord.of(lifting.edits.values(), lifting.lifted, held.start());
      if (!hadNone || !record.folders().isEmpty()) {
        record.save(held);
      }
    }
    remove(held, record.paths());
  }

  private static void remove(Held held, Set<FilePath> paths) throws IOException {
    for (FilePath path : paths) {
      Optional<Layer> layer = held.layerOf(path).filter(own -> own.nearest(path).equals(path));
      if (layer.isPresent()) {
        Entries.removeTree(layer.get().held(path));
      }
    }
  }

  private static List<FilePath> filesOf(FilePath git, boolean withIndex) {
    return Stream.concat(
            RefFiles.TOPS.stream(), withIndex ? Stream.of(GitEdits.INDEX) : Stream.empty())
        .map(git::child)
        .toList();
  }

  private void visit(Layer layer, FilePath folder, Optional<FilePath> above) throws IOException {
    FilePath upper = layer.held(folder);
    if (Settling.isTooDeep(upper)
        || !Stat.is(folder, Stat.Kind.FOLDER)
        || guards.protects(folder, false)) {
      return;
    }
    if (Entries.isOpaque(upper)) {
      edits.keySet().removeIf(git -> git.within(folder));
      return;
    }
    Optional<FilePath> outermost =
        above.or(() ->
            Optional.of(folder)
                .filter(_ -> folder.name().equals(".git") || guards.gitFolders().contains(folder)));
    boolean isGit = outermost.isPresent() && RefFiles.isGitFolder(folder);
    if (isGit && filesOf(folder, true).stream().anyMatch(path -> Stat.exists(layer.held(path)))) {
      lift(layer, folder, outermost.orElseThrow());
    }
    for (ExactFiles.Entry entry : ExactFiles.listIfPossible(upper)) {
      FilePath child = folder.child(entry.name());
      if (entry.kind() != Stat.Kind.FOLDER) {
        if (!edits.isEmpty()) {
          edits.keySet().removeIf(git -> git.within(child));
        }
      } else if (!(isGit
          && (RefFiles.TOPS.contains(entry.name()) || entry.name().equals(ObjectChanges.FOLDER)))) {
        visit(layer, child, outermost);
      }
    }
  }

  private void lift(Layer layer, FilePath git, FilePath outermost) {
    Optional<GitEdits> earlier = Optional.ofNullable(edits.remove(git));
    Baseline baseline = new Baseline(held.folder());
    if (earlier.isEmpty() && filesOf(git, true).stream().anyMatch(baseline::knows)) {
      return; // an earlier run left them as files, whose conflicts only the baseline can tell
    }
    try {
      LayerRefs refs = new LayerRefs(held, git, guards);
      FilePath common = RefFiles.commonFolder(git);
      GitEdits now =
          refs.edits(outermost, common.equals(git) ? refs : new LayerRefs(held, common, guards));
      GitEdits all = refs.withoutHosts(earlier.map(own -> own.then(now)).orElse(now));
      FilePath path = git.child(GitEdits.INDEX);
      FilePath own = layer.held(path);
      Optional<FilePath> before =
          all.index().isPresent() ? all.index().get().before() : indexAtLaunch(path, refs.isSure());
      boolean knowsBefore =
          before.isPresent() || all.index().isPresent() || refs.isSure() || !Stat.exists(path);
      boolean liftsIndex =
          (isReadable(own) || Stat.is(own, Stat.Kind.DEVICE))
              && knowsBefore
              && !baseline.knows(path)
              && !guards.protects(path, false);
      Optional<GitEdits.Index> index =
          liftsIndex
              ? Optional.of(
                      new GitEdits.Index(before, Optional.of(own).filter(GitLifting::isReadable)))
                  .filter(files -> differ(files, git))
              : all.index().filter(_ -> !Stat.exists(own));
      edits.put(git, all.with(all.refs().values(), index));
      lifted.addAll(filesOf(git, liftsIndex));
    } catch (IOException e) {
      // They stay in the layer, and are compared and applied as files.
    }
  }

  private static boolean isReadable(FilePath file) {
    return Stat.of(file)
        .filter(stat -> stat.kind() == Stat.Kind.FILE && (stat.mode() & 0400) != 0)
        .isPresent();
  }

  private Optional<FilePath> indexAtLaunch(FilePath index, boolean wasCopied) {
    return Optional.of(Settling.launchFolder(held).child(Baseline.name(index)))
        .filter(Stat::exists)
        .or(() ->
            Optional.of(index)
                .filter(_ -> !wasCopied && !RefsAtLaunch.mayHaveChanged(index, held)));
  }

  /** Every "git status" rewrites the index, so only its entries count. */
  private static boolean differ(GitEdits.Index index, FilePath git) {
    if (index.before().isEmpty() || index.after().isEmpty()) {
      return index.before().isPresent() || index.after().isPresent();
    }
    Optional<String> digest = GitIndex.digest(index.before().get(), git);
    return digest.isEmpty() || !digest.equals(GitIndex.digest(index.after().get(), git));
  }
}
