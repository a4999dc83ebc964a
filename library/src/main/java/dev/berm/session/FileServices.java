package dev.berm.session;

import dev.berm.audit.AuditLog;
import dev.berm.audit.RefusalFile;
import dev.berm.backend.BuiltSandbox;
import dev.berm.os.Diagnostics;
import dev.berm.workspace.gate.GateSession;
import dev.berm.workspace.hidden.BlankFiles;
import dev.berm.workspace.hidden.HiddenFiles;
import dev.berm.workspace.hidden.RedactedFiles;
import dev.berm.workspace.journal.JournalSession;
import java.io.IOException;
import java.util.Optional;

/**
 * What watches and filters a sandbox's files while it runs. They stop in the reverse order, so that
 * the gate closes before its journal.
 */
public record FileServices(
    HiddenFiles hidden,
    BlankFiles blanks,
    Optional<JournalSession> journal,
    Optional<GateSession> gate)
    implements AutoCloseable {

  static FileServices start(
      ResolvedPolicy resolved,
      BuiltSandbox sandbox,
      WorkspaceSession workspace,
      RedactedFiles redacted,
      RefusalFile refusals,
      AuditLog log,
      Diagnostics diagnostics)
      throws IOException {
    HiddenFiles hidden =
        HiddenFiles.start(
            resolved.project(),
            resolved.policy().files(),
            sandbox.plan(),
            sandbox.liveMounts(),
            diagnostics);
    BlankFiles blanks = null;
    JournalSession journal = null;
    try {
      blanks = new BlankFiles(sandbox.plan(), hidden, sandbox.liveMounts(), refusals);
      journal = workspace.takeJournal();
      GateSession gate = workspace.startGate(sandbox, hidden, redacted, refusals, log, diagnostics);
      return new FileServices(
          hidden, blanks, Optional.ofNullable(journal), Optional.ofNullable(gate));
    } catch (IOException | RuntimeException | Error e) {
      try (hidden;
          BlankFiles _ = blanks;
          JournalSession _ = journal) {
        throw e;
      }
    }
  }

  @Override
  public void close() {
    try (hidden;
        blanks;
        JournalSession _ = journal.orElse(null)) {
      gate.ifPresent(GateSession::close);
    }
  }
}
