package dev.berm.workspace.gate;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.workspace.gate.GateRequest.Operation;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/**
 * Allows one "git gc" at a time, since two can delete each other's packs. Git checks the pid in
 * gc.pid, which means nothing in another PID namespace. So Berm checks that pid for the sandbox,
 * and writes its own in place of the sandbox's.
 */
final class GcLock {
  /** As in git: after this long, the pid may have been reused. */
  private static final Duration MAX_AGE = Duration.ofHours(12);

  /** Git creates this file, reads gc.pid, and then renames this one to gc.pid. */
  private static final String LOCK = "gc.pid.lock";

  private GcLock() {}

  /** Whether a call begins a gc while another runs. */
  static boolean isTaken(GateRequest request) {
    if (!request.needsFreeName() || !request.path().name().equals(LOCK)) {
      return false;
    }
    FilePath file = request.path().parent().child("gc.pid");
    Instant oldest = Instant.now().minus(MAX_AGE);
    String id = OsText.ofFile(file).split(" ", 2)[0];
    return id.matches("\\d{1,9}")
        && ProcessHandle.of(Long.parseLong(id)).isPresent()
        && Stat.of(file)
            .filter(stat -> Instant.EPOCH.plusNanos(stat.modified()).isAfter(oldest))
            .isPresent();
  }

  /** Call this before the gate makes the call. */
  static void claim(GateRequest request) throws IOException {
    if (!request.is(Operation.RENAME) || !request.path().name().equals("gc.pid")) {
      return;
    }
    FilePath draft = request.path().parent().child(LOCK);
    List<String> words = OsText.split(OsText.ofFile(draft), ' ');
    if (request.from().filter(draft::equals).isPresent() && words.size() == 2) {
      String text = ProcessHandle.current().pid() + " " + words.getLast();
      StagedContent.of(0644, 0, OsText.encode(text)).writeTo(draft);
    }
  }
}
