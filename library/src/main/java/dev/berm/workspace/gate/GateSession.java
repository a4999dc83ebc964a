package dev.berm.workspace.gate;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.audit.RefusalFile;
import dev.berm.backend.GateTable;
import dev.berm.backend.WriteGate;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.os.FilePath;
import dev.berm.core.rules.FileRules;
import dev.berm.git.provenance.Provenance;
import dev.berm.os.Diagnostics;
import dev.berm.policy.files.FilePolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.workspace.hidden.HiddenFiles;
import dev.berm.workspace.hidden.RedactedFiles;
import dev.berm.workspace.hidden.TempFiles;
import dev.berm.workspace.journal.Recorder;
import dev.berm.workspace.overlay.ChangeStoreLookup;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;

/** The JVM's side of one sandbox's write gate: it answers requests, and reports at the end. */
public final class GateSession implements AutoCloseable {

  private final String name;
  private final AuditLog log;
  private final Diagnostics diagnostics;
  private final Provenance provenance;
  private final TempFiles temp;
  private final WriteFilter filter;
  private final GateChannel channel;

  /** What a sandbox wrote stays untrusted when its grant is taken back. */
  private final List<FileRules> everyRules = new CopyOnWriteArrayList<>();

  /** Starts to answer. Call this before any command starts. */
  public GateSession(
      HostEnvironment host,
      Project owner,
      FilePolicy files,
      WriteGate gate,
      Optional<LiveMounts> mounts,
      HiddenFiles hidden,
      RedactedFiles redacted,
      Optional<Recorder> recorder,
      AuditLog log,
      RefusalFile refusals,
      Diagnostics diagnostics)
      throws IOException {
    everyRules.add(files.rules());
    Project project = new Project(owner.root(), owner.projects());
    this.name =
        files.overlayRoots().roots().isEmpty() ? log.id() : ChangeStoreLookup.ofDirect(log.id());
    this.log = log;
    this.diagnostics = diagnostics;
    this.temp = new TempFiles(project);
    WriteReporter reporter =
        new WriteReporter(
            host.folder(),
            log,
            refusals,
            new RefusedWrites(host.home(), everyRules::getLast, refusals));
    KnownRepositories repositories = new KnownRepositories(host, project, files);
    PathRoles roles = new PathRoles(hidden, repositories);
    this.provenance = Provenance.ofRun(host, project, this::wasEverWritable, roles::isProtected);
    AugmentedGitFiles views = new AugmentedGitFiles(mounts, temp);
    HeldTrackedFiles tracked = new HeldTrackedFiles(project);
    HostRunFiles hostRun =
        new HostRunFiles(project, name, provenance, tracked, repositories, reporter);
    SharedGitWrites sharedGit = new SharedGitWrites(host, owner, repositories, reporter);
    ConfigWrites configs =
        new ConfigWrites(
            project, repositories, sharedGit, views, hidden, redacted, provenance, reporter);
    NewGitFolders newGitFolders = new NewGitFolders(roles, repositories, configs, provenance);
    this.filter =
        new WriteFilter(
            roles,
            repositories,
            hidden,
            hostRun,
            configs,
            new RedactedWrites(project.root(), redacted, roles, reporter),
            sharedGit,
            views,
            new GeneratedFolders(mounts, temp),
            newGitFolders,
            new FolderMoves(roles, repositories, configs, newGitFolders, hidden),
            new IndexCheck(tracked, hidden, repositories, reporter),
            new StagedWrites(
                roles,
                hostRun,
                configs,
                newGitFolders,
                views,
                provenance,
                temp,
                reporter,
                new LinkedHashMap<>()),
            provenance,
            reporter);
    this.channel = new GateChannel(gate, filter, recorder);
  }

  public RefusedWrites refusedWrites() {
    return filter.reporter().ungranted;
  }

  /**
   * Takes the running sandbox's new rules, and returns once the gate has its table.
   *
   * @param revoked the paths whose grants are about to be taken back
   */
  public void update(FilePolicy files, GateTable table, Predicate<FilePath> revoked)
      throws IOException {
    everyRules.add(files.rules());
    channel.update(files, table, revoked);
  }

  private boolean wasEverWritable(FilePath path) {
    return everyRules.stream().anyMatch(rules -> rules.isInWritableGrant(path));
  }

  private boolean wasEverProtected(FilePath path) {
    return filter.roles().isProtected(path)
        || (!filter.roles().rules().isInWritableGrant(path)
            && everyRules.stream()
                .anyMatch(rules -> rules.effectiveRule(path).isDefaultProtection()));
  }

  /** Returns once every write of a finished command is on the host or held, and in the journal. */
  public void flush() {
    channel.flush();
  }

  /** Reports the held files and other notes to the user. Call this once nothing runs inside. */
  @Override
  public void close() {
    channel.close();
    try (provenance;
        temp) {
      List<String> held = filter.hostRun().finish();
      diagnostics.reportFirst(filter.reporter().forUser(), "notes on git; see: berm log");
      diagnostics.reportFirst(provenance.commitsTouching(this::wasEverProtected), "such commits");
      if (!held.isEmpty()) {
        log.record("held", Json.object("run", name, "changes", held.size()));
        diagnostics.reportFirst(held, "files are held");
        String run = name.equals(log.id()) ? "" : " " + name;
        diagnostics.report(
            "read what is held with berm diff%s; to accept it: berm apply --protected%s"
                .formatted(run, run));
      }
    } catch (IOException e) {
      throw new BermException(
          "put back the protected files that the run deleted",
          e,
          "the next berm command in this project tries again");
    }
  }
}
