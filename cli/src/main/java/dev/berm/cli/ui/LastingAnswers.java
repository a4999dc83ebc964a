package dev.berm.cli.ui;

import dev.berm.BermException;
import dev.berm.api.Run;
import dev.berm.config.SavedApprovals;
import dev.berm.core.os.Quantity;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The routes for the hosts to which the user has said "always". */
record LastingAnswers(HostEnvironment host, Runs runs) {
  /** One file of answers, which the work trees of a project share. */
  private record Saved(String place, SavedApprovals approvals, List<Run> live) {}

  /** By the file's name, which is only compared and never becomes a path. */
  private Map<String, Saved> all() {
    Map<String, Saved> all = new LinkedHashMap<>();
    runs.project().ifPresent(project -> add(all, project, runs.scope()));
    for (Runs.Entry run : runs.list()) {
      run.project()
          .ifPresent(project -> {
            Saved saved = add(all, project, run.place());
            if (run.isLive()) {
              saved.live.add(run.run());
            }
          });
    }
    return all;
  }

  private Saved add(Map<String, Saved> all, Project project, String place) {
    SavedApprovals approvals = new SavedApprovals(host, project);
    return all.computeIfAbsent(
        approvals.name(), _ -> new Saved(place, approvals, new ArrayList<>()));
  }

  Map<String, Object> list() {
    List<Object> answers = new ArrayList<>();
    List<String> notes = new ArrayList<>();
    all()
        .forEach((file, saved) -> {
          try {
            for (String pattern : saved.approvals.hosts()) {
              answers.add(
                  Json.object(
                      "file",
                      file,
                      "place",
                      saved.place,
                      "pattern",
                      pattern,
                      "live",
                      saved.live.size()));
            }
          } catch (BermException e) {
            notes.add(String.valueOf(e.getMessage()));
          }
        });
    return Json.object("answers", answers, "notes", notes);
  }

  /** A live run has its own copy of the answer, which only a denial ends. */
  Map<String, Object> takeBack(String file, String pattern, boolean denyInLiveRuns) {
    Saved saved = all().get(file);
    if (saved == null || !saved.approvals.hosts().contains(pattern)) {
      throw new BermException(pattern + " is not among the lasting answers; look at them again");
    }
    saved.approvals.remove(pattern);
    String done = pattern + " is no longer always allowed in " + saved.place;
    List<String> failures = new ArrayList<>();
    int denied = 0;
    for (Run run : denyInLiveRuns ? saved.live : List.<Run>of()) {
      try {
        run.deny(pattern);
        denied++;
      } catch (BermException e) {
        if (run.isLive()) {
          failures.add(String.valueOf(e.getMessage()));
        }
      }
    }
    if (!failures.isEmpty()) {
      throw new BermException(
          BermException.REFUSED, done + ", but a live run still has it:", failures);
    }
    return Json.object(
        "said",
        done + (denied == 0 ? "" : ", and is denied in " + Quantity.count(denied, "live run")));
  }
}
