package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.core.os.Fd;
import dev.berm.os.Signal;
import dev.berm.os.Tty;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.workspace.journal.RunLookup;
import dev.berm.workspace.overlay.ChangeSet;
import dev.berm.workspace.overlay.ChangeStore;
import dev.berm.workspace.overlay.PathChange;
import dev.berm.workspace.overlay.SeenChanges;
import java.util.List;
import java.util.Optional;

/** Shows the protected files that a run has left held, and asks whether to apply them now. */
final class ApplyQuestion {
  private ApplyQuestion() {}

  /** Asks only in the foreground. A failure here leaves the run's exit status as it is. */
  static void afterRun(Arguments arguments, String run, Console console) {
    if (!Console.isInteractive() || !new Tty(Fd.standard(0)).isForeground()) {
      return;
    }
    try {
      HostEnvironment host = HostEnvironment.current();
      Project here = Project.find(host, arguments.project());
      Project project =
          arguments.has(Option.WORK_TREE) ? RunLookup.projectOf(host, here, run) : here;
      if (!ChangeStore.runs(project, run).isEmpty()) {
        try (ChangeStore store = ChangeStore.open(project, run)) {
          if (!store.isReview()) {
            ask(host, store, console);
          }
        }
      }
    } catch (BermException e) {
      console.say(e);
    }
  }

  private static void ask(HostEnvironment host, ChangeStore store, Console console) {
    ChangeSet set = store.compare().changeSet();
    if (set.changes().stream().noneMatch(PathChange::needsConsent)) {
      return;
    }
    // These signals were being forwarded to the command, which has ended.
    List.of(Signal.INT, Signal.TERM, Signal.HUP, Signal.TSTP).forEach(Signal::reset);
    new SeenChanges(store).show(set.changes());
    InteractiveSelection.show(host, set);
    if (console.confirmAfterFlush("Your machine may run what this says. Apply it now?")) {
      ChangeSelector all =
          new ChangeSelector(store.project(), Optional.of(store.name()), List.of());
      new ApplyDialog(host, store, all, ApplyDialog.PROTECTED::equals, console).run();
    } else {
      console.say("it stays held; to apply it later: berm apply --protected " + store.name());
    }
  }
}
