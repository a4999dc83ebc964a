package dev.berm.trace;

import dev.berm.audit.AuditLog;
import dev.berm.policy.Decision;
import dev.berm.secret.Vault;
import dev.berm.settings.Rule;
import dev.berm.sys.Caller;
import dev.berm.sys.WaitingCall;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import dev.berm.text.Printable;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Writes what the tracer saw to the log, and its refusals to the summary and the sandbox's file.
 */
final class Events {
  private static final int MAX_PATH = 4096;
  private static final int MAX_WORD = 1000;
  private static final int MAX_COMMAND = 8000;
  private static final int MAX_COMMAND_SHOWN = 200;

  /** In characters. Past this, all is forgotten: a second record is better than none. */
  private static final int MAX_REMEMBERED = 2 << 20;

  private final AuditLog log;
  private final Vault vault;
  private final RefusalFile told;
  private final Tally tally;
  private final Set<String> seen = new HashSet<>();
  private int remembered;

  Events(AuditLog log, Vault vault, RefusalFile told, Tally tally) {
    this.log = log;
    this.vault = vault;
    this.told = told;
    this.tally = tally;
  }

  void file(WaitingCall call, Finding finding, @Nullable FilePath to) {
    Decision decision = finding.decision();
    String action =
        decision.allowed() && finding.access() == Access.LOOK ? "look" : finding.access().action;
    String path = shown(finding.path(), MAX_PATH);
    if (!isNew((decision.allowed() ? "+" : "-") + action + path)) {
      return;
    }
    Map<String, Object> event =
        Json.object(
            "action",
            action,
            "path",
            path,
            "to",
            to == null ? null : shown(to, MAX_PATH),
            "pid",
            new Caller(call).pid(),
            "probe",
            finding.probe() ? true : null);
    decision.describe().forEach((key, value) -> event.put(key, vault.conceal(value.toString())));
    log.recordRepeatable("file", event);
    if (!decision.allowed()) {
      tally.add(finding);
      told.add(vault.conceal(Advice.forAgent(action + " " + path, decision)), finding.probe());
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

  void exec(Caller caller, Launch launch, Optional<Rule> forbidding) {
    List<String> command = new ArrayList<>();
    int room = MAX_COMMAND;
    for (String word : launch.words()) {
      if (room <= 0) {
        command.add("... " + (launch.words().size() - command.size()) + " more");
        break;
      }
      command.add(shown(word, MAX_WORD));
      room -= command.getLast().length() + 3;
    }
    Map<String, Object> event =
        Json.object(
            "pid", caller.pid(),
            "parent", caller.parent(),
            "program", shown(launch.program(), MAX_PATH),
            "command", command,
            "folder", shown(launch.folder(), MAX_PATH),
            "verdict", "allowed");
    forbidding.ifPresent(rule -> event.putAll(Decision.deny(rule).describe()));
    log.recordRepeatable("exec", event);
    if (forbidding.isPresent()) {
      String line = shown(Printable.command(command), MAX_COMMAND_SHOWN);
      tally.add(line, forbidding.get());
      if (isNew("!" + line)) {
        told.add(Advice.forAgent("to run " + line, Decision.deny(forbidding.get())), false);
      }
    }
  }

  /** Concealed first, since a cut could leave the start of a secret unrecognised. */
  private String shown(Object value, int most) {
    String text = vault.conceal(value.toString());
    if (text.length() <= most) {
      return text;
    }
    return text.substring(0, Character.isHighSurrogate(text.charAt(most - 1)) ? most - 1 : most)
        + "...";
  }
}
