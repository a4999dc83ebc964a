package dev.berm.cli;

import dev.berm.host.Host;
import dev.berm.network.Traffic;
import dev.berm.policy.Decision;
import dev.berm.policy.Glob;
import dev.berm.run.Outcome;
import dev.berm.run.Run;
import dev.berm.run.Setup;
import dev.berm.settings.Key;
import dev.berm.settings.Limit;
import java.util.List;
import java.util.Optional;

/** {@code berm run}. */
final class RunCommand implements Command {
  private static final int MAX_SHOWN = 8;

  @Override
  public List<String> options() {
    return Arguments.policyOptions(Arguments.QUIET, Arguments.CONTINUE, Arguments.TRACE);
  }

  @Override
  public boolean takesCommand() {
    return true;
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    List<String> command = arguments.words(1, Integer.MAX_VALUE, "run [OPTIONS] [--] COMMAND...");
    Setup setup = Setup.of(host, arguments.request(command));
    Optional<String> earlier =
        arguments
            .value(Arguments.CONTINUE)
            .map(run ->
                run.isEmpty()
                    ? HeldChoice.latest(setup.project())
                    : HeldChoice.find(setup.project(), run));
    if (!arguments.has(Arguments.QUIET)
        && setup.policy().layers().all(Key.HIDE).stream()
            .anyMatch(hide -> Glob.isPattern(hide.value()))) {
      console.say(
          "patterns hide the files that exist now, not those that the host makes or replaces during the run");
    }
    Outcome outcome =
        Run.execute(setup, command, earlier, arguments.has(Arguments.TRACE), console::say);
    if (!arguments.has(Arguments.QUIET)) {
      summarise(outcome, console);
    }
    outcome.lastAct().run();
    return outcome.status();
  }

  private static void summarise(Outcome outcome, Console console) {
    for (Limit limit : outcome.reached()) {
      console.say(
          "the run reached its "
              + limit.key().word()
              + " limit of "
              + limit.written()
              + " ("
              + limit.rule().source()
              + "); raise it with "
              + limit.key().flag());
    }
    outcome.traced().forEach(console::say);
    outcome.failures().forEach(console::say);
    List<Traffic.Refusal> refusals = outcome.refusals();
    for (Traffic.Refusal refusal : refusals.subList(0, Math.min(refusals.size(), MAX_SHOWN))) {
      Decision decision = refusal.decision();
      console.say(
          "refused "
              + refusal.target()
              + (refusal.count() > 1 ? " (" + refusal.count() + " times)" : "")
              + decision
                  .remedy()
                  .map(remedy -> "; allow it with " + remedy.brief())
                  .orElse(": " + decision.rule()));
    }
    if (refusals.size() > MAX_SHOWN) {
      console.say(
          "refused " + (refusals.size() - MAX_SHOWN) + " more; see: berm log " + outcome.id());
    }
  }
}
