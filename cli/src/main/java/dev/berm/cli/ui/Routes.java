package dev.berm.cli.ui;

import dev.berm.api.Access;
import dev.berm.api.Question;
import dev.berm.api.Run;
import dev.berm.audit.EventText;
import dev.berm.audit.Verification;
import dev.berm.core.os.FilePath;
import dev.berm.policy.LiveGrant;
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

  private final RunProgress progress = new RunProgress(changesLock);

  Routes(Runs runs) {
    this.runs = runs;
  }

  Object call(String route, PageRequest request) {
    LastingAnswers answers = new LastingAnswers(runs.host(), runs);
    return switch (route) {
      case "runs" -> list(request.number("count", 100));
      case "lasting" -> answers.list();
      case "forget" ->
          answers.takeBack(request.text("file"), request.text("pattern"), request.has("live"));
      default -> onRun(route, runs.named(request.text("run")), request);
    };
  }

  /** The latest runs, and any older one that is live or holds changes. */
  private Object list(long wanted) {
    List<Runs.Entry> all = runs.list();
    List<Map<String, Object>> shown =
        IntStream.range(0, all.size())
            .filter(i -> i < wanted || all.get(i).isLive() || progress.held(all.get(i)).isPresent())
            .mapToObj(i -> progress.describe(all.get(i)))
            .toList();
    return Json.object(
        "scope",
        runs.scope(),
        "runs",
        shown,
        "more",
        all.size() > shown.size(),
        "waiting",
        questions.collect(all.stream().filter(Runs.Entry::isLive).map(Runs.Entry::run).toList()));
  }

  private Object onRun(String route, Runs.Entry run, PageRequest request) {
    return switch (route) {
      case "events" -> new LogSearch(request).in(run);
      case "overview" -> overview(run).advance();
      case "hosts" -> overview(run).hosts(run.isLive());
      case "grants" -> overview(run).grants();
      case "plan" -> overview(run).plan();
      case "processes" ->
          overview(run).processes(request.number("parent", 0), request.number("skip", 0));
      case "verify" -> verify(run);
      case "steps" -> new UndoRoutes(run.run()).steps(request.number("count", 100));
      case "answer" -> line(answer(run, request));
      case "grant" -> line(String.join("; ", run.run().grant(request.index("request"))));
      case "refuse" -> {
        String done = String.join("; ", run.run().refuse(request.index("request")));
        yield line(done.replaceFirst("^refused", "denied"));
      }
      case "allow", "deny" ->
          line(
              change(run, route.equals("allow"), request)
                  .replace("of run " + run.id(), "of the run"));
      case "stop" -> {
        run.run().stop();
        yield Map.of();
      }
      default -> onChanges(route, run, request);
    };
  }

  private static String answer(Runs.Entry run, PageRequest request) {
    Question.Answer answer = Question.Answer.of(request.text("answer"));
    return run.run()
        .answer(request.index("question"), answer)
        .replaceFirst("; to revoke that.*", "; you can take that back under Lasting answers");
  }

  /** As {@code berm allow} and {@code berm deny} would in the run's own folder. */
  private String change(Runs.Entry entry, boolean allows, PageRequest request) {
    Run run = entry.run();
    String flag = request.text("flag");
    String value = request.text("pattern");
    if (flag.isEmpty() || flag.equals(GrantTable.HOST)) {
      return allows ? run.allow(value) : run.deny(value);
    }
    FilePath folder = entry.project().orElseThrow(() -> PageRequest.malformed("run")).root();
    LiveGrant grant = LiveGrant.parse(flag, value, folder, runs.host().namedHome());
    List<Access> access = List.of(Access.option(flag + "=" + grant.value()));
    return String.join("; ", allows ? run.allow(access) : run.deny(access));
  }

  private Object onChanges(String route, Runs.Entry run, PageRequest request) {
    UndoRoutes undo = new UndoRoutes(run.run());
    synchronized (changesLock) {
      Object reply =
          switch (route) {
            case "changes" -> ReviewRoutes.list(run.run());
            case "patch", "effect", "apply", "discard" -> ReviewRoutes.onRows(route, run, request);
            case "diff", "excerpt" -> undo.diff(route, request);
            case "undoable" -> undo.preview(request);
            case "undo" -> undo.undo(request);
            default -> throw PageRequest.malformed("route");
          };
      if (List.of("apply", "discard", "undo").contains(route)) {
        progress.changed(run);
      }
      return reply;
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
