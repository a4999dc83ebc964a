package dev.berm.workspace.journal;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.backend.WriteGate;
import dev.berm.core.os.FilePath;
import dev.berm.os.Diagnostics;
import dev.berm.policy.files.FilePolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** One run's journal, from before its first command to the summary for the user. */
public final class JournalSession implements AutoCloseable {

  private final HostEnvironment host;
  private final Project project;
  private final AuditLog log;
  private final Diagnostics diagnostics;
  private final Recorder recorder;
  private final RecorderChannel channel;
  private final List<String> unsaved = new ArrayList<>();

  /** Call this before the gate starts. The run's command names the one step of a guest. */
  public JournalSession(
      HostEnvironment host,
      Project owner,
      FilePolicy files,
      WriteGate gate,
      List<String> command,
      AuditLog log,
      Diagnostics diagnostics) {

    this.host = host;
    this.project = new Project(owner.root(), owner.projects());
    this.log = log;
    this.diagnostics = diagnostics;
    try {
      recorder = new Recorder(project, log.id(), gate.table().gatedRoots(), files);
      channel =
          new RecorderChannel(
              recorder,
              gate,
              words -> log.redact(gate.servesFileServer() ? command : words),
              this::noteUnsaved);
    } catch (IOException e) {
      throw new BermException(
          "start the journal in " + project.state(),
          e,
          "make room there, as with: berm prune --all");
    }
  }

  public Recorder recorder() {
    return recorder;
  }

  private String noteUnsaved(FilePath path, String what) {
    String reason = SavedVersions.whyUnsaved(path);
    String line = "berm undo cannot bring back the old " + what + " of " + path + ": " + reason;
    log.recordRepeatable("unsaved", Json.object("path", path, "reason", reason));
    unsaved.add(line);
    return line;
  }

  /** Call this once the gate has ended. */
  @Override
  public void close() {
    channel.close();
    diagnostics.reportFirst(unsaved, "were not saved; see: berm log --kind unsaved");
    try {
      recorder.close();
    } catch (IOException e) {
      tellUntidy(e, diagnostics);
    }
  }

  /** After {@link #close}: how much the run changed. A journal with no step is removed. */
  public Optional<String> conclude() {
    return conclude(host, project, recorder.folder(), diagnostics);
  }

  static Optional<String> conclude(
      HostEnvironment host, Project project, JournalFolder folder, Diagnostics diagnostics) {
    Optional<RunJournal> journal = RunJournal.read(project, folder.run());
    Optional<String> summary = journal.flatMap(RunJournal::summary);
    try {
      if (summary.isPresent() || journal.filter(RunJournal::hasSteps).isPresent()) {
        Retention.afterRun(host, folder);
      } else if (journal.isPresent()) {
        folder.delete();
      }
    } catch (IOException e) {
      tellUntidy(e, diagnostics);
    }
    return summary;
  }

  private static void tellUntidy(IOException cause, Diagnostics diagnostics) {
    diagnostics.report(
        "cannot remove an old journal: " + BermException.reason(cause) + "; run: berm prune --all");
  }
}
