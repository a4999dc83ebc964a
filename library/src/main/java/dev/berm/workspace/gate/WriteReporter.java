package dev.berm.workspace.gate;

import dev.berm.audit.AuditLog;
import dev.berm.audit.RefusalFile;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.RuleDecision;
import dev.berm.state.Json;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reports what became of a write: to the agent and the log at once, and to the user at the end. */
final class WriteReporter {
  private static final int MAX_PER_SECOND = 50;
  private static final int MAX_KEPT = 1000;

  final RefusedWrites ungranted;
  private final FilePath start;
  private final AuditLog log;
  private final RefusalFile refusals;
  private final Map<String, String> forUser = new LinkedHashMap<>();
  private long second;
  private int inThatSecond;

  /** Paths are shown from the folder that the user started in. */
  WriteReporter(FilePath start, AuditLog log, RefusalFile refusals, RefusedWrites ungranted) {
    this.ungranted = ungranted;
    this.start = start;
    this.log = log;
    this.refusals = refusals;
  }

  String shown(FilePath path) {
    return path.shownFrom(start);
  }

  /** Adds a line to the refusal file and, up to a rate limit, to the caller's standard error. */
  GateVerdict notify(int errno, String line) {
    refusals.add(line);
    long now = System.nanoTime() / 1_000_000_000;
    inThatSecond = now == second ? inThatSecond + 1 : 1;
    second = now;
    return GateVerdict.done(
        errno, inThatSecond > MAX_PER_SECOND ? "" : TerminalEscaper.escape(line));
  }

  /** The caller gets only the errno. The refusal file also gets the rule. */
  GateVerdict refused(FilePath path, int errno, RuleDecision decision) {
    refusals.add("writing " + path, decision);
    ungranted.add(path, false);
    return GateVerdict.fail(errno);
  }

  GateVerdict refusedInGit(FilePath path, String reason) {
    logGit(Json.object("path", path, "verdict", "denied", "reason", reason));
    return notify(Errno.EPERM, "refused " + shown(path) + ": " + reason);
  }

  GateVerdict refusedRepository(FilePath path, FilePath unsafe) {
    String reason = "it makes a repository in which git outside the sandbox would obey ";
    return refusedInGit(path, reason + shown(unsafe) + "; remove that file first");
  }

  GateVerdict held(FilePath path, String name, int errno) {
    log.recordRepeatable("protected", Json.object("path", path, "held", name));
    return notify(
        errno,
        shown(path)
            + " is held for the user's consent, since a program outside the sandbox may run it. Until"
            + " then it stays as it was. Retrying will not help; the user can accept it with berm apply --protected");
  }

  GateVerdict failed(FilePath path, String reason) {
    String line = "could not judge a change to " + shown(path) + ", and refused it: " + reason;
    noteForUser("failure", line);
    return notify(Errno.EIO, line);
  }

  void logGit(Map<String, Object> event) {
    log.recordRepeatable("git", event);
  }

  /** A later line on the same subject replaces this one. */
  void noteForUser(String subject, String line) {
    if (forUser.size() < MAX_KEPT) {
      forUser.put(subject, line);
    }
  }

  void forget(String subject) {
    forUser.remove(subject);
  }

  List<String> forUser() {
    return List.copyOf(forUser.values());
  }
}
