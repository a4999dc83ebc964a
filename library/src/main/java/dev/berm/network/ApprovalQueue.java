package dev.berm.network;

import dev.berm.BermException;
import dev.berm.core.gateway.Approver;
import dev.berm.core.gateway.LiveRules;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.NetworkRules;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.RuntimeRule;
import dev.berm.core.rules.SettingSource;
import dev.berm.state.Json;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Suspends connections to unlisted hosts while the user is asked, once for each host and port. */
final class ApprovalQueue implements Approver {
  static final int MAX_QUESTIONS = 32;
  static final int MAX_WAITING_EACH = 128;

  /** Well below the gateway's own limit, so that allowed hosts stay within reach. */
  static final int MAX_WAITING = 512;

  private static final class Pending {
    final int number;
    final Endpoint to;
    final long deadline;
    final CompletableFuture<Optional<RuleDecision>> outcome = new CompletableFuture<>();
    int connections;

    Pending(int number, Endpoint to, long deadline) {
      this.number = number;
      this.to = to;
      this.deadline = deadline;
    }

    ApprovalRequest asRequest() {
      long seconds = TimeUnit.NANOSECONDS.toSeconds(deadline - System.nanoTime());
      return new ApprovalRequest(number, to, connections, (int) Math.max(seconds, 0));
    }
  }

  private final LiveRules rules;
  private final NetworkAudit audit;
  private final int timeoutSeconds;
  private final Map<String, Pending> pending = new LinkedHashMap<>();
  private int asked;
  private boolean closed;

  ApprovalQueue(LiveRules rules, NetworkAudit audit, int timeoutSeconds) {
    this.rules = rules;
    this.audit = audit;
    this.timeoutSeconds = timeoutSeconds;
  }

  @Override
  public Optional<RuleDecision> await(Endpoint to) {
    Pending question;
    synchronized (this) {
      if (!rules.current().mayAsk(to)) {
        return Optional.empty();
      }
      question = pending.get(to.toString());
      if (closed || isFull(question)) {
        return refusal(
            to, closed ? "the run ended unanswered" : "too much is waiting for an answer");
      }
      question = question == null ? ask(to) : question;
      question.connections++;
    }
    try {
      return question.outcome.get(question.deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
    } catch (TimeoutException | ExecutionException | InterruptedException unanswered) {
      synchronized (this) {
        if (!question.outcome.isDone()) {
          drop(question, "timeout", "no answer came within " + timeoutSeconds + " seconds");
        }
      }
      return question.outcome.join();
    }
  }

  private boolean isFull(@Nullable Pending question) {
    return (question == null
            ? pending.size() >= MAX_QUESTIONS
            : question.connections >= MAX_WAITING_EACH)
        || pending.values().stream().mapToInt(each -> each.connections).sum() >= MAX_WAITING;
  }

  private Pending ask(Endpoint to) {
    Pending question =
        new Pending(++asked, to, System.nanoTime() + TimeUnit.SECONDS.toNanos(timeoutSeconds));
    audit.userEvent("question", about(question));
    pending.put(to.toString(), question);
    return question;
  }

  synchronized List<ApprovalRequest> list() {
    return pending.values().stream().map(Pending::asRequest).toList();
  }

  /**
   * Gives the user's answer.
   *
   * @param save stores an answer of "always". If it throws, the question stays open
   */
  synchronized Endpoint answer(int number, ApprovalAnswer answer, Consumer<Endpoint> save) {
    Pending question =
        pending.values().stream()
            .filter(each -> each.number == number)
            .findFirst()
            .orElseThrow(() ->
                new BermException(
                    "question %s is not waiting for an answer; see those that are with: berm ask"
                        .formatted(number)));
    boolean allowed = answer != ApprovalAnswer.NO;
    record(question, answer.toString(), allowed);
    if (answer == ApprovalAnswer.ALWAYS) {
      try {
        save.accept(question.to);
      } catch (BermException e) {
        audit.userEvent(
            "answer",
            about(question, "answer", answer, "verdict", "failed", "error", e.getMessage()));
        throw e;
      }
    }
    RuleSource rule =
        new RuleSource("the answer \"" + answer + '"', SettingSource.ANSWER, "question " + number);
    if (answer == ApprovalAnswer.ONCE) {
      release(question, Optional.of(RuleDecision.allow(rule)));
    } else {
      rules.amend(new RuntimeRule(new HostPattern(question.to, false), allowed, rule));
      release(question, Optional.empty());
    }
    return question.to;
  }

  /** Ends the questions that a change of the rules has decided, and returns how many. */
  synchronized int settle() {
    NetworkRules now = rules.current();
    List<Pending> decided = pending.values().stream().filter(each -> !now.mayAsk(each.to)).toList();
    for (Pending question : decided) {
      record(question, "rule", now.mayConnect(question.to).allowed());
      release(question, Optional.empty());
    }
    return decided.size();
  }

  /** Refuses the waiting connections, and any later ones. */
  synchronized void close() {
    closed = true;
    for (Pending question : List.copyOf(pending.values())) {
      drop(question, "ended", "the run ended unanswered");
    }
  }

  private void drop(Pending question, String answer, String reason) {
    try {
      record(question, answer, false);
    } catch (BermException logFailure) {
      closed = true; // the log has stopped the run, and reports why
    }
    release(question, refusal(question.to, reason));
  }

  private Optional<RuleDecision> refusal(Endpoint to, String reason) {
    return Optional.of(
        new RuleDecision(
            false, RuleSource.builtIn(reason), rules.current().mayConnect(to).remedy()));
  }

  private void release(Pending question, Optional<RuleDecision> outcome) {
    pending.remove(question.to.toString());
    question.outcome.complete(outcome);
  }

  private void record(Pending question, String answer, boolean allowed) {
    audit.userEvent(
        "answer", about(question, "answer", answer, "verdict", allowed ? "allowed" : "denied"));
  }

  private static Map<String, Object> about(Pending question, Object... more) {
    Map<String, Object> event =
        Json.object(
            "question", question.number, "host", question.to.host(), "port", question.to.port());
    event.putAll(Json.object(more));
    return event;
  }
}
