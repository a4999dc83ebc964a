package dev.berm.session.control;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.os.Ellipsis;
import dev.berm.os.HostProcess;
import dev.berm.state.Executables;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Shows a desktop notification for a request. It has no buttons: the answer is given elsewhere. */
final class DesktopNotifier {
  private static final long INTERVAL_NANOS = 10_000_000_000L;
  private static final Duration TIMEOUT = Duration.ofSeconds(5);
  private static final int MAX_PART = 200;

  /** What leads notify-send to the session's D-Bus. */
  private static final List<String> VARIABLES =
      List.of("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "DISPLAY");

  private final HostEnvironment host;
  private final Predicate<FilePath> writable;
  private final AuditLog log;
  private long earliest = System.nanoTime();
  private boolean scheduled;

  DesktopNotifier(HostEnvironment host, Predicate<FilePath> writable, AuditLog log) {
    this.host = host;
    this.writable = writable;
    this.log = log;
  }

  /**
   * Returns at once. Requests within the interval share the next notification, if they still wait.
   */
  synchronized void announce(Supplier<List<PendingRequest>> waiting) {
    if (!scheduled) {
      scheduled = true;
      CompletableFuture.delayedExecutor(earliest - System.nanoTime(), TimeUnit.NANOSECONDS)
          .execute(() -> {
            startInterval();
            show(waiting.get());
          });
    }
  }

  private synchronized void startInterval() {
    scheduled = false;
    earliest = System.nanoTime() + INTERVAL_NANOS;
  }

  private void show(List<PendingRequest> waiting) {
    // Not from PATH, which may name a folder that some other project's sandbox can write.
    String name = Darwin.HERE ? "osascript" : "notify-send";
    Optional<FilePath> program = Executables.find(Executables.SYSTEM_FOLDERS, name, writable);
    if (waiting.isEmpty() || program.isEmpty()) {
      return;
    }
    PendingRequest latest = waiting.getLast();
    Map<String, String> variables = new HashMap<>(host.variables());
    variables.keySet().retainAll(VARIABLES);
    variables.putAll(Map.of("PATH", "/usr/bin:/bin", "LC_ALL", "C.UTF-8"));
    List<String> command = command(program.get(), latest, waiting.size() - 1, log.id());
    try {
      log.record("notification", Json.object("request", latest.number(), "program", program.get()));
      HostProcess.output(command, variables, TIMEOUT, () -> false);
    } catch (IOException | BermException _) {
      // There may be no desktop. The request still shows in berm ask and on the page.
    }
  }

  /** Title and body start with Berm's own words, so neither can be taken for an option. */
  static List<String> command(FilePath program, PendingRequest request, int others, String run) {
    String title = "Berm: a sandbox asks for " + plain(request.grant().toString());
    String body =
        "Answer with: berm ask "
            + run
            + (others == 0 ? "" : " (" + others + " more waiting)")
            + "\nThe sandbox says: "
            + plain(request.reason());
    return program.name().equals("osascript")
        ? List.of(
            program.toString(),
            "-e",
            "on run argv",
            "-e",
            "display notification (item 2 of argv) with title (item 1 of argv)",
            "-e",
            "end run",
            title,
            body)
        : List.of(program.toString(), "--app-name=Berm", "--", title, body);
  }

  /** Notification servers read HTML in the body, and notify-send decodes backslash escapes. */
  private static String plain(String text) {
    return Ellipsis.truncate(TerminalEscaper.escape(text), MAX_PART).replaceAll("[<>&\\\\]", "?");
  }
}
