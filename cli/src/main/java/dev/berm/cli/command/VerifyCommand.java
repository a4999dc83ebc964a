package dev.berm.cli.command;

import dev.berm.audit.EventText;
import dev.berm.audit.RunLog;
import dev.berm.audit.Verification;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.util.List;

/** {@code berm verify}. */
record VerifyCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  static final List<Option> OPTIONS = List.of(Option.PROJECT, Option.JSON);

  @Override
  public int run() {
    RunLog run = new RunSelector(host, arguments).chosen("verify [RUN] [--json]");
    Verification found = Verification.of(run);
    boolean sound = found.state().isSound();
    if (arguments.has(Option.JSON)) {
      console.printJson(
          Json.object(
              "version", 1,
              "run", run.id(),
              "sound", sound,
              "state", found.state(),
              "intact", found.intact(),
              "torn", found.torn()));
    } else {
      console.print(run.id() + ": " + EventText.of(found));
    }
    return sound ? 0 : 1;
  }
}
