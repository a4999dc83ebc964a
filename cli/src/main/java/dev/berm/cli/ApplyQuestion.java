package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.changes.Change;
import dev.berm.changes.ChangeSet;
import dev.berm.changes.Held;
import dev.berm.changes.SeenChanges;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.sys.Fd;
import dev.berm.sys.Signal;
import dev.berm.sys.Tty;
import java.util.List;
import java.util.Optional;

/** Shows the protected files that a run has left held, and asks whether to apply them now. */
final class ApplyQuestion {
  private ApplyQuestion() {}

  /** It asks only a person at a terminal. No failure here changes the run's exit status. */
  static void ask(Host host, Arguments arguments, String run, Console console) {
    if (!Prompt.personIsThere() || !new Tty(Fd.standard(0)).isForeground()) {
      return;
    }
    try {
      Project project = Project.find(host, arguments.project());
      if (!Held.runs(project, run).isEmpty()) {
        try (Held held = Held.open(project, run)) {
          if (!held.isReview()) {
            ask(host, held, console);
          }
        }
      }
    } catch (BermException e) {
      console.say(e.getMessage());
      e.details().forEach(console::sayMore);
    }
  }

  private static void ask(Host host, Held held, Console console) {
    ChangeSet set = held.compare().changeSet();
    if (set.changes().stream().noneMatch(Change::guarded)) {
      return;
    }
    // They were passed on to the command, which is gone.
    List.of(Signal.INT, Signal.TERM, Signal.HUP, Signal.TSTP).forEach(Signal::reset);
    new SeenChanges(held).show(set.changes());
    Picker.show(host, set);
    if (new Prompt(console).confirmAfresh("Your machine may run what this says. Apply it now?")) {
      ApplyCommand.apply(
          held,
          new HeldChoice(held.project(), Optional.of(held.name()), List.of()),
          host,
          new Arguments("apply", new ApplyCommand(), List.of(Arguments.PROTECTED)),
          console);
    } else {
      console.say("it stays held; to apply it later: berm apply --protected " + held.name());
    }
  }
}
