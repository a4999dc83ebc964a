package dev.berm.git.provenance;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.git.format.Repository;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * Answers whether the content of a file that the host runs is trusted. Whatever cannot be verified
 * is not. All paths are real paths.
 *
 * <p>It is thread-safe. Questions about history take turns and can take seconds; the methods that
 * note or agree never wait for them. A note has reached the kernel when its method returns.
 */
public final class Provenance implements AutoCloseable {
  private final Project project;
  private final Predicate<FilePath> guarded;
  private final ProvenanceStore store;
  private final HostGit git;
  private final HistoryCache cache;
  private final TrustedContent trusted;
  private final Map<FilePath, RunObjects> added = new ConcurrentHashMap<>();

  /** Takes those paths for guarded whose first name in the project starts with a dot. */
  public Provenance(HostEnvironment host, Project project, Predicate<FilePath> sandboxWritable) {
    this(
        host,
        project,
        sandboxWritable,
        path -> path.within(project.root()) && path.relativeTo(project.root()).startsWith("."));
  }

  /**
   * Does no I/O.
   *
   * @param sandboxWritable the places from which no program is run and no remote is believed. If
   *     that is every place, the system's git is still run.
   * @param guarded the paths that a sandbox cannot write unjudged. Only those of the project's work
   *     tree vouch for the same path in another work tree.
   */
  public Provenance(
      HostEnvironment host,
      Project project,
      Predicate<FilePath> sandboxWritable,
      Predicate<FilePath> guarded) {
    Predicate<FilePath> writable = sandboxWritable.or(path -> path.within(project.root()));
    this.project = project;
    this.guarded = guarded;
    this.store = new ProvenanceStore(project);
    this.git = new HostGit(host, writable);
    this.cache = new HistoryCache(host, git, store, writable);
    this.trusted = new TrustedContent(project, store, cache, guarded);
  }

  /** For a run, which can write its grants and its private folders among Berm's state. */
  public static Provenance ofRun(
      HostEnvironment host,
      Project project,
      Predicate<FilePath> granted,
      Predicate<FilePath> guarded) {
    return new Provenance(
        host, project, granted.or(path -> path.within(project.projects())), guarded);
  }

  /** A sandbox is about to add a loose object. One that the repository has does not count. */
  public void noteObject(FilePath objectsFolder, String id) throws IOException {
    if (store.addObject(objectsFolder, id)) {
      added.computeIfAbsent(objectsFolder, _ -> new RunObjects()).add(id);
    }
  }

  /**
   * A sandbox is about to add a pack's index. The ids that the repository has do not count.
   *
   * @param indexFile a copy or a temporary name, whose content can no longer change
   * @throws IOException also if it is not a well-formed index of version 2; it must not land then
   */
  public void notePackIndex(FilePath objectsFolder, FilePath indexFile) throws IOException {
    long[] prefixes = store.addPackIndex(objectsFolder, indexFile);
    if (prefixes.length > 0) {
      added.computeIfAbsent(objectsFolder, _ -> new RunObjects()).add(prefixes);
    }
  }

  /** For an apply whose commits count as this run's. */
  public AppliedObjects arrivals() {
    return new AppliedObjects(store, added);
  }

  /** A sandbox is about to give a config an address that it lacks. It is never believed again. */
  public void noteRemoteAddress(FilePath gitFolder, String address) throws IOException {
    store.addAddress(gitFolder, address);
  }

  /** The host had this at the path, or the user consented to it. That lasts across runs. */
  public void agree(FilePath path, Blob content) throws IOException {
    store.agree(path, content);
  }

  /** Ask before the content lands: what is at the path already is trusted. */
  public boolean trusts(FilePath path, Blob content, boolean mayAskRemote) {
    if (trusted.isAgreedOrPresent(path, content)) {
      return true;
    }
    synchronized (cache) {
      cache.trim();
      return trusted.isCommitted(path, content, mayAskRemote);
    }
  }

  /** For a file that is about to become one that the host runs, so its presence says nothing. */
  public boolean trustsInPlace(FilePath path, Blob content) {
    synchronized (cache) {
      cache.trim();
      return store.isAgreed(path, content) || trusted.isCommitted(path, content, false);
    }
  }

  /**
   * Whether a trusted commit had the old content, and the work tree's HEAD lacks the path because
   * of a trusted commit. This may ask a remote.
   */
  public boolean explainsDeletion(FilePath path, Blob old) {
    return explainsDeletion(path, old, UnaryOperator.identity(), Map.of());
  }

  /**
   * The same for a run under a layer.
   *
   * @param view the place where that run has each of git's files
   * @param heads by git folder, the commit that the run ended on, where its refs are held
   */
  public boolean explainsDeletion(
      FilePath path, Blob old, UnaryOperator<FilePath> view, Map<FilePath, String> heads) {
    Optional<RepositoryPath> location = RepositoryPath.nearest(path);
    List<RepositoryPath> vouching = RepositoryPath.vouchingFor(path, project, guarded);
    synchronized (cache) {
      cache.trim();
      try {
        return location.isPresent()
            && new WorkTreeDeletion(cache, location.get(), vouching).isExplained(old, view, heads);
      } catch (IOException e) {
        return false;
      }
    }
  }

  /**
   * Lines for the user, on this run's commits that a branch or a HEAD leads to and that delete a
   * guarded path or give it content that is not trusted. This may ask a remote.
   */
  public List<String> commitsTouching(Predicate<FilePath> guarded) {
    List<String> lines = new ArrayList<>();
    new TreeMap<>(added)
        .forEach((objectsFolder, objects) ->
            WorkTrees.owning(objectsFolder.parent(), project)
                .ifPresent(repository -> lines.addAll(report(repository, objects, guarded))));
    return lines;
  }

  private List<String> report(
      Repository repository, RunObjects objects, Predicate<FilePath> guarded) {
    synchronized (cache) {
      cache.trim();
      try {
        return new CommitReport(
                repository, cache.of(repository), git, trusted, guarded, project.root())
            .lines(objects);
      } catch (IOException e) {
        return List.of(
            TerminalEscaper.escape(
                "could not check the commits that the run added to "
                    + repository.workTree()
                    + ": "
                    + e.getMessage()));
      }
    }
  }

  /** Ends a git process that another thread waits for. */
  @Override
  public void close() {
    git.stop();
    synchronized (cache) {
      cache.close();
    }
  }
}
