package dev.berm.cli.ui;

import static java.util.Objects.requireNonNull;

import dev.berm.api.GrantRequest;
import dev.berm.api.Question;
import dev.berm.api.Run;
import dev.berm.state.Json;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/**
 * The questions and requests of all live runs. A suspended run does not delay those of the others.
 */
final class PendingQuestions {
  private static final long TIMEOUT_MILLIS = 300;

  private final Map<String, CompletableFuture<Map<String, Object>>> asking = new HashMap<>();
  private final Map<String, Map<String, Object>> latest = new HashMap<>();
  private final ExecutorService threads = Executors.newCachedThreadPool();

  /** For each run that has replied: its questions, or why it cannot be reached. */
  synchronized List<Map<String, Object>> collect(List<Run> live) {
    List<String> ids = live.stream().map(Run::id).toList();
    asking.keySet().retainAll(ids);
    latest.keySet().retainAll(ids);
    live.forEach(run ->
        asking.computeIfAbsent(
            run.id(), _ -> CompletableFuture.supplyAsync(() -> ask(run), threads)));
    CompletableFuture.allOf(asking.values().toArray(CompletableFuture[]::new))
        .completeOnTimeout(null, TIMEOUT_MILLIS, TimeUnit.MILLISECONDS)
        .join();
    for (String id : ids) {
      CompletableFuture<Map<String, Object>> reply = requireNonNull(asking.get(id));
      if (reply.isDone()) {
        asking.remove(id);
        latest.put(id, reply.join());
      }
    }
    return ids.reversed().stream().map(latest::get).filter(Objects::nonNull).toList();
  }

  private static Map<String, Object> ask(Run run) {
    try {
      return Json.object(
          "run", run.id(),
          "questions", run.questions().stream().map(Question::fields).toList(),
          "requests", run.requests().stream().map(GrantRequest::fields).toList());
    } catch (RuntimeException e) {
      return Json.object(
          "run",
          run.id(),
          "questions",
          List.of(),
          "requests",
          List.of(),
          "trouble",
          e.getMessage());
    }
  }
}
