package dev.berm.session.trace;

import dev.berm.audit.AuditLog;
import dev.berm.audit.RefusalFile;
import dev.berm.audit.RemedyText;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.os.Ellipsis;
import dev.berm.os.NotifyingProcess;
import dev.berm.os.SeccompNotification;
import dev.berm.policy.secret.SecretStore;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Writes traced calls to the log, and denials also to the summary and the refusal file. */
final class TraceRecorder {
  private static final int MAX_PATH = 4096;
  private static final int MAX_WORD = 1000;
  private static final int MAX_COMMAND = 8000;
  private static final int MAX_COMMAND_SHOWN = 200;

  /** In characters. Beyond this the set is cleared, so an event may be logged twice. */
  private static final int MAX_REMEMBERED = 2 << 20;

  private final AuditLog log;
  private final SecretStore store;
  private final RefusalFile refusals;
  private final DenialSummary summary;
  private final Set<String> seen = new HashSet<>();
  private int remembered;

  TraceRecorder(AuditLog log, SecretStore store, RefusalFile refusals, DenialSummary summary) {
    this.log = log;
    this.store = store;
    this.refusals = refusals;
    this.summary = summary;
  }

  void file(SeccompNotification call, TracedAccess access, @Nullable FilePath to) {
    RuleDecision decision = access.decision();
    String action =
        decision.allowed() && access.access() == AccessKind.LOOK ? "look" : access.access().action;
    String path = shown(access.path(), MAX_PATH);
    if (!isNew((decision.allowed() ? "+" : "-") + action + path)) {
      return;
    }
    NotifyingProcess process = new NotifyingProcess(call);
    Optional<String> program = decision.allowed() ? Optional.empty() : process.program();
    Map<String, Object> event =
        Json.object(
            "action",
            action,
            "path",
            path,
            "to",
            to == null ? null : shown(to, MAX_PATH),
            "pid",
            process.pid(),
            "program",
            program.map(name -> shown(name, MAX_PATH)).orElse(null),
            "probe",
            access.probe() ? true : null);
    AuditLog.describe(decision)
        .forEach((key, value) -> event.put(key, store.replaceWithPlaceholders(value.toString())));
    log.recordRepeatable("file", event);
    if (!decision.allowed()) {
      summary.add(access);
      refusals.add(
          store.replaceWithPlaceholders(RemedyText.forAgent(action + " " + path, decision)),
          access.probe());
    }
  }

  private boolean isNew(String key) {
    if (remembered > MAX_REMEMBERED) {
      seen.clear();
      remembered = 0;
    }
    boolean added = seen.add(key);
    remembered += added ? key.length() + 64 : 0;
    return added;
  }

  void exec(NotifyingProcess process, ExecCall exec, Optional<RuleSource> forbidding) {
    List<String> command = new ArrayList<>();
    int room = MAX_COMMAND;
    for (String word : exec.words()) {
      if (room <= 0) {
        command.add("... " + (exec.words().size() - command.size()) + " more");
        break;
      }
      command.add(shown(word, MAX_WORD));
      room -= command.getLast().length() + 3;
    }
    Map<String, Object> event =
        Json.object(
            "pid", process.pid(),
            "parent", process.parent(),
            "program", shown(exec.program(), MAX_PATH),
            "command", command,
            "folder", shown(exec.folder(), MAX_PATH),
            "verdict", "allowed");
    forbidding.ifPresent(rule -> event.putAll(AuditLog.describe(RuleDecision.deny(rule))));
    log.recordRepeatable("exec", event);
    if (forbidding.isPresent()) {
      String line = shown(TerminalEscaper.command(command), MAX_COMMAND_SHOWN);
      summary.add(line, forbidding.get());
      if (isNew("!" + line)) {
        refusals.add(
            RemedyText.forAgent("to run " + line, RuleDecision.deny(forbidding.get())), false);
      }
    }
  }

  /** Secrets are replaced first, since the start of a truncated one would not be recognised. */
  private String shown(Object value, int most) {
    return Ellipsis.truncate(store.replaceWithPlaceholders(value.toString()), most);
  }
}
