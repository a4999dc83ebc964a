package dev.berm.session.trace;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.os.NotifyingProcess;
import dev.berm.os.SeccompNotification;
import java.util.concurrent.Semaphore;

/** Writes a line to the caller's standard error, and then fails its system call with EPERM. */
final class DenyWithMessage {
  private static final int AT_ONCE = 16;

  private final Semaphore writers = new Semaphore(AT_ONCE);

  /** The line must hold nothing that the caller chose, since Berm writes it with its own rights. */
  void send(SeccompNotification call, NotifyingProcess process, String line) {
    if (!writers.tryAcquire()) {
      call.fail(Errno.EPERM);
      return;
    }
    // A full pipe may hold up this caller, but not the others.
    Thread.ofPlatform()
        .daemon()
        .start(() -> {
          try (Fd errors = process.standardError()) {
            errors.write(("berm: " + TerminalEscaper.escape(line) + "\n").getBytes(UTF_8));
          } catch (Errno _) {
            // Its standard error is closed. The summary and the refusal file still have the denial.
          } finally {
            call.fail(Errno.EPERM);
            writers.release();
          }
        });
  }
}
