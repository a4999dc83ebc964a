package dev.berm.session.trace;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.os.NotifyingProcess;
import dev.berm.os.SeccompNotification;
import java.util.concurrent.Semaphore;

/** Fails a call, after a line on the caller's own standard error. */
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
            // It is closed or out of reach. The summary and the file of refusals still tell.
          } finally {
            call.fail(Errno.EPERM);
            writers.release();
          }
        });
  }
}
