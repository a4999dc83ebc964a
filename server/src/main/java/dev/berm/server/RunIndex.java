package dev.berm.server;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.audit.Redactor;
import dev.berm.audit.RunLog;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.EphemeralHome;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * For each sandbox that has a log, a file that names its owner and its runs. A sandbox that resumes
 * without its processes starts another run.
 */
final class RunIndex {
  private static final int MAX_EARLIER_RUNS = 100;

  private final HostEnvironment host;
  private final Diagnostics diagnostics;
  private final FilePath folder;

  RunIndex(HostEnvironment host, Diagnostics diagnostics) {
    this.host = host;
    this.diagnostics = diagnostics;
    this.folder = ResolvedPath.real(host.stateFolder()).child(StoredData.FOLDER).child("v1");
  }

  void forgetPruned() {
    for (FilePath file : NoFollowDirs.children(folder)) {
      try {
        if (file.name().matches(SandboxInfo.ID)) {
          forgetIfPruned(file);
        }
      } catch (IOException | BermException e) {
        diagnostics.report("cannot tidy up " + file + "; delete it");
      }
    }
  }

  private synchronized void forgetIfPruned(FilePath file) throws IOException {
    if (runs(StateFile.read(file)).isEmpty()) {
      NoFollowDirs.remove(file);
    }
  }

  /** Those that have not been pruned, oldest first. */
  private List<RunLog> runs(Map<String, Object> record) {
    List<String> ids = new ArrayList<>(StateFile.strings(record, "earlier"));
    ids.add(String.valueOf(record.get("run")));
    return ids.stream()
        .map(id -> RunLog.of(host, id))
        .filter(run -> Stat.exists(run.file()))
        .toList();
  }

  void addFirst(SandboxInfo info, String run) {
    StateFile.write(folder.child(info.id()), Json.object("owner", info.owner(), "run", run));
  }

  synchronized void addLater(String id, String owner, String run) {
    List<String> earlier = List.of();
    try {
      earlier = runs(StateFile.read(folder.child(id))).stream().map(RunLog::id).toList();
    } catch (BermException e) { // a damaged index must not keep a sandbox from resuming
      diagnostics.report(e.getMessage());
    }
    List<String> kept =
        earlier.subList(Math.max(0, earlier.size() - MAX_EARLIER_RUNS), earlier.size());
    StateFile.write(folder.child(id), Json.object("owner", owner, "run", run, "earlier", kept));
  }

  /** Logs a change to what a sandbox has left on disk. The sandbox's own log may be sealed. */
  void recordChange(String id, String owner, Map<String, Object> change) {
    recordAsRun(id, change, run -> addLater(id, owner, run));
  }

  void recordPurge(String owner, String cause) {
    recordAsRun(owner, Json.object("action", "purge", "reason", cause), _ -> {});
  }

  /** A failure is only reported, since deleting must still work on a full disk. */
  private void recordAsRun(String subject, Map<String, Object> change, Consumer<String> withRun) {
    try (AuditLog log = AuditLog.create(host, new Redactor(text -> text, Map.of()))) {
      log.record(
          "start",
          Json.object(
              "run", log.id(),
              "project", EphemeralHome.PROJECT,
              "command", List.of("serve", subject),
              "uid", CurrentProcess.uid()));
      log.record("change", change);
      log.recordExit(Json.object("status", 0));
      withRun.accept(log.id());
    } catch (BermException e) {
      diagnostics.report(e.getMessage());
    }
  }

  Optional<Map<?, ?>> page(String id, String owner, JsonBody query) {
    Map<String, Object> record = StateFile.read(folder.child(id));
    List<RunLog> runs = owner.equals(record.get("owner")) ? runs(record) : List.of();
    return runs.isEmpty() ? Optional.empty() : Optional.of(OwnerLog.page(runs, query));
  }
}
