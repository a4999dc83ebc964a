package dev.berm.cli.ui;

import dev.berm.api.Question;
import dev.berm.api.Run;
import dev.berm.audit.EventText;
import dev.berm.audit.Verification;
import dev.berm.state.Json;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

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
                  .mapToObj(i -> all.get(i).summary())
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
      case "grant" -> line(String.join("; ", run.run().grant(request.index("request"))));
      case "refuse" -> line(String.join("; ", run.run().refuse(request.index("request"))));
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
    UndoRoutes undo = new UndoRoutes(run);
    synchronized (changesLock) {
      return switch (route) {
        case "changes" -> ReviewRoutes.list(run);
        case "patch", "apply", "discard" -> ReviewRoutes.onRows(route, run, request);
        case "diff", "excerpt" -> undo.diff(route, request);
        case "undoable" -> undo.preview(request.index("step"));
        case "undo" -> undo.undo(request.index("step"), request.text("seen"), request.has("rest"));
        default -> throw PageRequest.malformed("route");
      };
    }
  }

  private static Object line(String done) {
    return Json.object("said", Character.toUpperCase(done.charAt(0)) + done.substring(1));
  }

  private Object verify(Runs.Entry run) {
    Verification found = Verification.of(run.file());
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
