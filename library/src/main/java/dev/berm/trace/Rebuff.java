package dev.berm.trace;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.sys.Caller;
import dev.berm.sys.Errno;
import dev.berm.sys.Fd;
import dev.berm.sys.WaitingCall;
import dev.berm.text.Printable;
import java.util.concurrent.Semaphore;

/** Fails a call, after a line on the caller's own standard error. */
final class Rebuff {
  private static final int AT_ONCE = 16;

  private final Semaphore writers = new Semaphore(AT_ONCE);

  /** The line must hold nothing that the caller chose, since Berm writes it with its own rights. */
  void send(WaitingCall call, Caller caller, String line) {
    if (!writers.tryAcquire()) {
      call.fail(Errno.EPERM);
      return;
    }
    // A full pipe may hold up this caller, but not the others.
    Thread.ofPlatform()
        .daemon()
        .start(() -> {
          try (Fd errors = caller.standardError()) {
            errors.write(("berm: " + Printable.escape(line) + "\n").getBytes(UTF_8));
          } catch (Errno _) {
            // It is closed or out of reach. The summary and the file of refusals still tell.
          } finally {
            call.fail(Errno.EPERM);
            writers.release();
          }
        });
  }
}
