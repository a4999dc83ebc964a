package dev.berm.git.provenance;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.git.format.ConfigParser;
import dev.berm.git.format.Repository;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * Answers whether the content of a host-run file is trusted. What cannot be verified is not. All
 * paths are real paths.
 *
 * <p>Thread-safe. History queries are serialized and can take seconds; the methods that record
 * never wait for them. A record has been written, though not synced, when its method returns.
 */
public final class Provenance implements AutoCloseable {
  private final Project project;
  private final ProvenanceStore store;
  private final HostGit git;
  private final HistoryCache cache;
  private final TrustedContent trusted;

  /** Treats as protected every path whose first name in the project starts with a dot. */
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
   * @param sandboxWritable the paths from which no program is run and no remote is trusted. If that
   *     is every path, the system's git is still run.
   * @param isProtected the paths whose writes are filtered. Only at those does content in the
   *     project's work tree make the same path trusted in another work tree.
   */
  public Provenance(
      HostEnvironment host,
      Project project,
      Predicate<FilePath> sandboxWritable,
      Predicate<FilePath> isProtected) {
    this.project = project;
    this.store = new ProvenanceStore(project);
    this.git = new HostGit(host, sandboxWritable.or(path -> path.within(project.root())));
    this.cache = new HistoryCache(git, store);
    this.trusted = new TrustedContent(project, store, cache, isProtected);
  }

  /** For a run, which can write its grants and its private folders among Berm's state. */
  public static Provenance ofRun(
      HostEnvironment host,
      Project project,
      Predicate<FilePath> granted,
      Predicate<FilePath> isProtected) {
    return new Provenance(
        host, project, granted.or(path -> path.within(project.projects())), isProtected);
  }

  /** A sandbox is about to add a loose object. One that the repository has does not count. */
  public void noteObject(FilePath objectsFolder, String id) throws IOException {
    store.addObject(objectsFolder, id);
  }

  /**
   * A sandbox is about to add a pack's index. The ids that the repository has do not count.
   *
   * @param indexFile a copy or a temporary name, whose content can no longer change
   * @throws IOException also if it is not a well-formed index of version 2; it must then be refused
   */
  public void notePackIndex(FilePath objectsFolder, FilePath indexFile) throws IOException {
    store.addPackIndex(objectsFolder, indexFile);
  }

  /** For an apply whose commits count as this run's. */
  public AppliedObjects forApply() {
    return new AppliedObjects(store);
  }

  /**
   * Call this before a sandbox changes a config, with its old and new values. A remote URL that it
   * adds is never trusted again.
   */
  public void noteConfig(
      FilePath gitFolder, Map<String, List<String>> before, Map<String, List<String>> after)
      throws IOException {
    for (String mark : RemoteMarks.of(before, after)) {
      store.addAddress(gitFolder, mark);
    }
  }

  /** Trusts content at a path in all later runs: the host had it there, or the user approved it. */
  public void approve(FilePath path, Blob content) throws IOException {
    store.approve(path, content);
  }

  /** Ask before writing the content, since whatever is at the path already is trusted. */
  public boolean trusts(FilePath path, Blob content, boolean mayAskRemote) {
    return trusted.isApprovedOrPresent(path, content)
        || cache.query(() -> trusted.isCommitted(path, content, mayAskRemote));
  }

  /** For an existing file that is about to become host-run, whose presence proves nothing. */
  public boolean trustsInPlace(FilePath path, Blob content) {
    return store.isApproved(path, content)
        || cache.query(() -> trusted.isCommitted(path, content, false));
  }

  /**
   * Whether a trusted commit had the old content, and the work tree's HEAD lacks the path because
   * of a trusted commit. This may ask a remote.
   */
  public boolean explainsDeletion(FilePath path, Blob old) {
    return explainsDeletion(path, old, UnaryOperator.identity(), Map.of());
  }

  /**
   * The same for a reviewed run, whose changes are in an overlay.
   *
   * @param view maps the path of each git file to where that run's version is stored
   * @param heads by git folder, the commit that the run ended on, where its refs are held
   */
  public boolean explainsDeletion(
      FilePath path, Blob old, UnaryOperator<FilePath> view, Map<FilePath, String> heads) {
    Optional<WorkTreeDeletion> deletion =
        RepositoryPath.nearest(path)
            .map(location -> new WorkTreeDeletion(cache, location, trusted.sources(path)));
    return deletion.isPresent() && cache.query(() -> deletion.get().isExplained(old, view, heads));
  }

  /**
   * A line for each of this run's commits that a branch or HEAD reaches, and that deletes a
   * protected path or gives it untrusted content. This may ask a remote.
   */
  public List<String> commitsTouching(Predicate<FilePath> isProtected) {
    List<String> lines = new ArrayList<>();
    for (Map.Entry<FilePath, RunObjects> added : new TreeMap<>(store.added).entrySet()) {
      workTreeOf(added.getKey().parent())
          .map(repository -> cache.query(() -> report(repository, added.getValue(), isProtected)))
          .ifPresent(lines::addAll);
    }
    return lines;
  }

  /** A work tree of a git folder, the project's if possible. A bare repository has none. */
  private Optional<Repository> workTreeOf(FilePath common) {
    List<String> named =
        ConfigParser.read(common.child("config")).getOrDefault("core.worktree", List.of(".."));
    Predicate<Repository> owns = repository -> repository.commonFolder().equals(common);
    return RepositoryPath.repositoryOf(project)
        .filter(owns)
        .or(() -> Repository.at(ResolvedPath.of(common, named.getLast()).real()).filter(owns));
  }

  private List<String> report(
      Repository repository, RunObjects objects, Predicate<FilePath> isProtected) {
    try {
      return new CommitReport(repository, cache.of(repository), trusted, isProtected)
          .lines(objects);
    } catch (IOException e) {
      String failure = "could not check the commits that the run added to " + repository.workTree();
      return List.of(TerminalEscaper.escape(failure + ": " + e.getMessage()));
    }
  }

  /** Ends a git process that another thread waits for. */
  @Override
  public void close() {
    git.stop();
    cache.close();
  }
}
