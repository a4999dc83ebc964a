package dev.berm.gate;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.backend.LiveMounts;
import dev.berm.backend.WriteGate;
import dev.berm.changes.HeldNames;
import dev.berm.hidden.HiddenFiles;
import dev.berm.hidden.RedactedFiles;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.journal.Recorder;
import dev.berm.plan.Plan;
import dev.berm.policy.FileRules;
import dev.berm.policy.FileView;
import dev.berm.provenance.Provenance;
import dev.berm.sys.Threads;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import dev.berm.trace.RefusalFile;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** The supervisor's side of one sandbox's write gate, from its first question to the last word. */
public final class GateSession implements AutoCloseable {
  private static final int MAX_SHOWN = 8;

  private final WriteGate gate;
  private final Optional<Recorder> recorder;
  private final String name;
  private final AuditLog log;
  private final Consumer<String> tell;
  private final Provenance provenance;
  private final PrivateFiles store;
  private final Judge judge;
  private final JudgeChannel channel;
  private final Thread thread;
  private volatile long flushedSize;

  /** Starts to answer. Call this before any command starts. */
  public GateSession(
      Host host,
      Plan plan,
      WriteGate gate,
      Optional<LiveMounts> mounts,
      HiddenFiles hidden,
      RedactedFiles redacted,
      Optional<Recorder> recorder,
      AuditLog log,
      RefusalFile refusals,
      Consumer<String> tell)
      throws IOException {
    FileView files = plan.policy().files();
    FileRules rules = files.rules();
    Project project = new Project(plan.project().root(), plan.project().projects());
    this.gate = gate;
    this.recorder = recorder;
    this.name = files.layered().isEmpty() ? log.id() : HeldNames.ofDirect(log.id());
    this.log = log;
    this.tell = tell;
    this.store = new PrivateFiles(project);
    Notices notices = new Notices(host.folder(), log, refusals);
    Repositories repositories = new Repositories(host, project, files);
    Roles roles = new Roles(files, hidden, repositories);
    this.provenance =
        Provenance.ofRun(host, project, rules::isInWritableGrant, path -> isProtected(roles, path));
    InsideViews views = new InsideViews(mounts, store);
    HeldTrackedFiles tracked = new HeldTrackedFiles(project);
    IndexCheck index = new IndexCheck(tracked, hidden, repositories, notices);
    HostRunFiles hostRun =
        new HostRunFiles(project, name, provenance, tracked, repositories, notices);
    GitConfigs configs =
        new GitConfigs(project, repositories, views, hidden, redacted, provenance, notices);
    NewGitFolders newGitFolders = new NewGitFolders(roles, repositories, configs, provenance);
    this.judge =
        new Judge(
            rules,
            roles,
            repositories,
            hidden,
            hostRun,
            configs,
            new RedactedWrites(project.root(), redacted, roles, notices),
            views,
            new GeneratedFolders(mounts, store),
            newGitFolders,
            new FolderMoves(rules, roles, repositories, configs, newGitFolders, hidden),
            index,
            new Landing(roles, hostRun, configs, newGitFolders, views, provenance, store, notices),
            provenance,
            notices);
    this.channel =
        new JudgeChannel(
            gate.questions(),
            gate.table(),
            repositories,
            new RecordedJudge(judge, recorder),
            notices);
    this.thread = Thread.ofPlatform().daemon().name("judge").start(channel);
  }

  /** Returns once what a finished command wrote has landed or is held, and is in the journal. */
  public void flush() {
    long size = recorder.map(Recorder::size).orElse(0L);
    if (channel.hasStaged() || size != flushedSize) {
      gate.flush();
      flushedSize = size;
    }
  }

  /** Tells the user what waits for them. Call this once nothing runs inside. */
  @Override
  public void close() {
    channel.hangUp();
    Threads.awaitEnd(thread);
    channel.close();
    try (provenance;
        store) {
      List<String> held = judge.hostRun().finish();
      tellSome(judge.notices().forUser(), "notes on git; see: berm log");
      tellSome(
          provenance.commitsTouching(path -> isProtected(judge.roles(), path)), "such commits");
      report(held);
    } catch (IOException e) {
      throw new BermException(
          "put back the protected files that the run deleted",
          e,
          "the next berm command in this project tries again");
    }
  }

  private static boolean isProtected(Roles roles, FilePath path) {
    return roles.of(path, false, _ -> false) == Role.HOST_RUN || roles.protection(path).isPresent();
  }

  private void report(List<String> held) {
    if (held.isEmpty()) {
      return;
    }
    log.record("held", Json.object("run", name, "changes", held.size()));
    tellSome(held, "files are held");
    String run = name.equals(log.id()) ? "" : " " + name;
    tell.accept(
        "read what is held with berm diff" + run + "; to accept it: berm apply --protected" + run);
  }

  private void tellSome(List<String> lines, String what) {
    lines.stream().limit(MAX_SHOWN).forEach(tell);
    if (lines.size() > MAX_SHOWN) {
      tell.accept(lines.size() - MAX_SHOWN + " more " + what);
    }
  }
}
