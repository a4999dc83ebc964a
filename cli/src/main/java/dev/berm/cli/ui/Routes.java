package dev.berm.cli.ui;

import dev.berm.api.HeldChanges;
import dev.berm.api.Question;
import dev.berm.api.Run;
import dev.berm.audit.EventText;
import dev.berm.audit.Verification;
import dev.berm.state.Json;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What the page can ask for. These routes are internal, and change with the page. */
final class Routes {
  private static final int MAX_OVERVIEWS = 4;

  private final Runs runs;
  private final PendingQuestions questions = new PendingQuestions();
  private final LinkedHashMap<String, Overview> overviews = new LinkedHashMap<>();

  /** Requests queue here, since the flock on held changes would refuse all but one. */
  private final Object changesLock = new Object();

  Routes(Runs runs) {
    this.runs = runs;
  }

  Object call(String route, PageRequest request) {
    if (route.equals("runs")) {
      List<Runs.Entry> all = runs.list();
      long wanted = request.number("count", 100);
      return Json.object(
          "scope", runs.scope(),
          "runs",
              IntStream.range(0, all.size())
                  .filter(i -> i < wanted || all.get(i).isLive())
                  .mapToObj(i -> all.get(i).describe())
                  .toList(),
          "more", all.size() > wanted,
          "waiting",
              questions.collect(
                  all.stream().filter(Runs.Entry::isLive).map(Runs.Entry::run).toList()));
    }
    Runs.Entry run = runs.named(request.text("run"));
    return switch (route) {
      case "events" -> new LogSearch(request).in(run);
      case "overview" -> overview(run).advance();
      case "hosts" -> overview(run).hosts();
      case "plan" -> overview(run).plan();
      case "processes" ->
          overview(run).processes(request.number("parent", 0), request.number("skip", 0));
      case "verify" -> verify(run);
      case "steps" -> new UndoRoutes(run.run()).steps(request.number("count", 100));
      case "answer" -> {
        int question = request.index("question");
        yield line(run.run().answer(question, Question.Answer.of(request.text("answer"))));
      }
      case "allow" -> line(run.run().allow(request.text("pattern")));
      case "deny" -> line(run.run().deny(request.text("pattern")));
      case "stop" -> {
        run.run().stop();
        yield Map.of();
      }
      default -> onChanges(route, run.run(), request);
    };
  }

  private Object onChanges(String route, Run run, PageRequest request) {
    ReviewRoutes review = new ReviewRoutes(run);
    UndoRoutes undo = new UndoRoutes(run);
    synchronized (changesLock) {
      return switch (route) {
        case "changes" -> review.list();
        case "patch" -> review.patch(request.text("seen"), request.numbers("rows"));
        case "apply" ->
            said(review.apply(request.text("seen"), request.numbers("rows"), consent(request)));
        case "discard" -> said(review.discard(request.text("seen"), request.numbers("rows")));
        case "diff" -> undo.diff(request.has("held"));
        case "excerpt" -> undo.patch(request.has("held"), request.texts("paths"));
        case "undoable" -> undo.preview(request.index("step"));
        case "undo" ->
            said(undo.undo(request.index("step"), request.text("seen"), request.has("rest")));
        default -> throw PageRequest.malformed("route");
      };
    }
  }

  private static HeldChanges.Consent[] consent(PageRequest request) {
    return Stream.of(HeldChanges.Consent.values())
        .filter(consent ->
            request.has(
                switch (consent) {
                  case PROTECTED -> "protected";
                  case MERGE -> "merge";
                  case OVERWRITE -> "force";
                }))
        .toArray(HeldChanges.Consent[]::new);
  }

  private static Object line(String done) {
    return Json.object("said", Character.toUpperCase(done.charAt(0)) + done.substring(1));
  }

  private static Object said(List<String> lines) {
    return Json.object("said", lines);
  }

  private Object verify(Runs.Entry run) {
    Verification found = run.verify();
    return Json.object("sound", found.state().isSound(), "text", EventText.of(found));
  }

  /** The overviews of the latest runs viewed are cached, so that each line is read once. */
  private synchronized Overview overview(Runs.Entry run) {
    Overview overview = overviews.computeIfAbsent(run.id(), _ -> new Overview(run));
    overviews.putLast(run.id(), overview);
    if (overviews.size() > MAX_OVERVIEWS) {
      overviews.pollFirstEntry();
    }
    return overview;
  }
}
