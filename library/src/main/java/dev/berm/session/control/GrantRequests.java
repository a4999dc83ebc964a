package dev.berm.session.control;

import dev.berm.BermException;
import dev.berm.audit.AuditLog;
import dev.berm.audit.RefusalFile;
import dev.berm.os.Diagnostics;
import dev.berm.os.Ellipsis;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The grants that a sandbox has asked for. Each waits until the user answers or the run ends,
 * whether or not the command that asked still does.
 */
public final class GrantRequests implements AutoCloseable {
  private static final int MAX_WAITING = 16;

  /** Counts refused ones too, since each check reads the user's disk. */
  private static final int MAX_IN_ALL = 100;

  /** What the sandbox is told. */
  record Outcome(boolean granted, String text) {}

  private record Entry(PendingRequest request, CompletableFuture<Outcome> outcome) {}

  private final RequestGranter granter;
  private final AuditLog log;
  private final RefusalFile refusals;
  private final DesktopNotifier notifier;
  private final Diagnostics diagnostics;

  /** Answered ones stay, so that a command which is repeated gets the answer. */
  private final Map<RequestedGrant, Entry> entries = new LinkedHashMap<>();

  private int checked;
  private int checking;
  private int asked;
  private boolean closed;

  public GrantRequests(
      HostEnvironment host,
      RequestGranter granter,
      AuditLog log,
      RefusalFile refusals,
      Diagnostics diagnostics) {
    this.granter = granter;
    this.log = log;
    this.refusals = refusals;
    this.diagnostics = diagnostics;
    this.notifier = new DesktopNotifier(host, granter::mayWrite, log);
  }

  String run() {
    return log.id();
  }

  /** The outcome is complete already if the user need not be asked. */
  CompletableFuture<Outcome> submit(RequestedGrant wanted, String reason) {
    synchronized (this) {
      Entry known = entries.get(wanted);
      if (known != null) {
        return known.outcome;
      }
      // Before the check, or a full queue would be a way to test for files unseen.
      if (checked == MAX_IN_ALL || waiting().size() + checking >= MAX_WAITING) {
        String limit =
            checked == MAX_IN_ALL
                ? "a run takes at most " + MAX_IN_ALL + " requests"
                : MAX_WAITING + " requests are waiting already";
        // With none of the sandbox's text, which could fill the disk.
        log.recordRepeatable("request", Json.object("verdict", "denied", "error", limit));
        return CompletableFuture.completedFuture(
            new Outcome(false, limit + "; tell the user what you need"));
      }
      checked++;
      checking++;
    }
    try {
      return check(wanted, reason);
    } finally {
      synchronized (this) {
        checking--;
      }
    }
  }

  /** Not under the lock: checking a large folder must not delay berm ask. */
  private CompletableFuture<Outcome> check(RequestedGrant wanted, String reason) {
    return switch (granter.check(wanted)) {
      case RequestGranter.Refused(String told, String cause) -> refuse(wanted, reason, told, cause);
      case RequestGranter.AllowedAlready() ->
          atOnce(wanted, reason, new Outcome(true, wanted + " is allowed already"), null);
      case RequestGranter.Grantable(RequestedGrant resolved) -> enqueue(resolved, wanted, reason);
    };
  }

  private synchronized CompletableFuture<Outcome> enqueue(
      RequestedGrant resolved, RequestedGrant wanted, String reason) {
    Entry entry = entries.get(resolved);
    if (entry == null && closed) {
      return refuse(wanted, reason, "the run is ending", "the run is ending");
    }
    entry = entry == null ? ask(resolved, wanted, reason) : entry;
    entries.put(wanted, entry);
    return entry.outcome;
  }

  private CompletableFuture<Outcome> refuse(
      RequestedGrant wanted, String reason, String told, String cause) {
    return atOnce(wanted, reason, new Outcome(false, told), cause);
  }

  private CompletableFuture<Outcome> atOnce(
      RequestedGrant wanted, String reason, Outcome outcome, @Nullable String cause) {
    Map<String, Object> event =
        Json.object("flag", wanted.flag(), "value", wanted.value(), "reason", reason);
    record(event, outcome, cause);
    return CompletableFuture.completedFuture(outcome);
  }

  private Entry ask(RequestedGrant resolved, RequestedGrant wanted, String reason) {
    PendingRequest request = new PendingRequest(++asked, resolved, reason);
    Map<String, Object> event = request.describe();
    event.putAll(Json.object("written", wanted.equals(resolved) ? null : wanted.value()));
    log.record("request", event);
    Entry entry = new Entry(request, new CompletableFuture<>());
    entries.put(resolved, entry);
    notifier.announce(this::list);
    return entry;
  }

  private List<Entry> waiting() {
    return entries.values().stream().distinct().filter(it -> !it.outcome.isDone()).toList();
  }

  /** The oldest first. */
  synchronized List<PendingRequest> list() {
    return waiting().stream().map(Entry::request).toList();
  }

  /** Returns lines for the user. If the grant fails, that ends the request too. */
  synchronized List<String> answer(int number, boolean yes) {
    Entry entry =
        waiting().stream()
            .filter(it -> it.request.number() == number)
            .findFirst()
            .orElseThrow(() ->
                new BermException(
                    "request %s is not waiting for an answer; see those that are with: berm ask"
                        .formatted(number)));
    RequestedGrant grant = entry.request.grant();
    if (!yes) {
      // Without the resolved path, which would show where the user's links lead.
      end(entry, "no", new Outcome(false, "the user refused the request; do not ask again"), null);
      return List.of("refused " + grant + " for the rest of the run");
    }
    List<String> lines = new ArrayList<>(List.of("allowed " + grant + " for the rest of the run"));
    try {
      lines.addAll(granter.give(grant));
    } catch (BermException e) {
      String told = "the user said yes, but the grant failed; ask again, or ask the user why";
      end(entry, "yes", new Outcome(false, told), e.getMessage());
      entries.values().removeIf(entry::equals);
      throw e;
    }
    end(entry, "yes", granted(grant), null);
    return lines;
  }

  private static Outcome granted(RequestedGrant grant) {
    return new Outcome(true, "the user granted " + grant + "; it works now");
  }

  /** Follows {@code berm allow} and {@code berm deny}, which may outdate a request or an answer. */
  synchronized void rulesChanged(List<RequestedGrant> named, boolean allows) {
    entries
        .values()
        .removeIf(it ->
            it.outcome.isDone()
                && (allows
                    ? named.contains(it.request.grant()) || granter.isAllowed(it.request.grant())
                    : it.outcome.join().granted));
    for (Entry entry : waiting()) {
      RequestedGrant grant = entry.request.grant();
      if (allows && (named.contains(grant) || granter.isAllowed(grant))) {
        end(entry, "rule", granted(grant), null);
      }
    }
  }

  private void end(Entry entry, String answer, Outcome outcome, @Nullable String error) {
    try {
      Map<String, Object> event = entry.request.describe();
      event.remove("reason");
      event.put("answer", answer);
      record(event, outcome, error);
      refusals.add("request \"" + entry.request.reason() + "\": " + outcome.text);
    } finally {
      entry.outcome.complete(outcome);
    }
  }

  private void record(Map<String, Object> event, Outcome outcome, @Nullable String error) {
    event.putAll(Json.object("verdict", outcome.granted ? "allowed" : "denied", "error", error));
    log.record("request", event);
  }

  @Override
  public synchronized void close() {
    closed = true;
    List<Entry> unanswered = waiting();
    for (Entry entry : unanswered) {
      end(entry, "ended", new Outcome(false, "the run ended with no answer"), null);
    }
    if (!unanswered.isEmpty()) {
      List<String> grants = unanswered.stream().map(it -> it.request.grant().toString()).toList();
      diagnostics.report(
          "the sandbox asked for %s, and got no answer; see its reasons with: berm log %s"
              .formatted(Ellipsis.join(grants, 3), log.id()));
    }
  }
}
