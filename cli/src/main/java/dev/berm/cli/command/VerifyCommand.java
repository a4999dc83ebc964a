package dev.berm.cli.command;

import dev.berm.audit.RunLog;
import dev.berm.audit.Verification;
import dev.berm.core.os.Quantity;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.util.List;

/** {@code berm verify}. */
final class VerifyCommand implements StateCommand {
  @Override
  public List<Option> options() {
    return List.of(Option.PROJECT, Option.JSON);
  }

  @Override
  public int execute(HostEnvironment host, Arguments arguments, Console console) {
    RunLog run = PastRuns.chosen(host, arguments, "verify [RUN] [--json]");
    Verification found = Verification.of(run);
    boolean sound = found.state().isSound();
    if (arguments.has(Option.JSON)) {
      console.printJson(
          Json.object(
              "version",
              1,
              "run",
              run.id(),
              "sound",
              sound,
              "state",
              found.state(),
              "intact",
              found.intact(),
              "torn",
              found.torn()));
    } else {
      console.print(run.id() + ": " + describe(found));
    }
    return sound ? 0 : 1;
  }

  static String describe(Verification found) {
    String intact = "intact, " + Quantity.count(found.intact(), "record");
    String tampered = "tampered with: record " + (found.intact() + 1);
    return switch (found.state()) {
      case COMPLETE -> intact;
      case RUNNING -> intact + " so far; the run is alive";
      case CRASHED ->
          intact
              + (found.torn() ? " and a torn line" : "")
              + "; Berm was killed or could not write on, which is a crash and not tampering";
      case EDITED -> tampered + " was edited";
      case REMOVED -> tampered + " was removed";
      case REORDERED -> tampered + " was moved further down";
      case INSERTED -> "tampered with: something was inserted after record " + found.intact();
      case CUT_OFF -> tampered + " and all after it were cut off";
      case BAD_SEAL ->
          "tampered with: the seal is missing or false, so anything after record "
              + found.intact()
              + " may have been cut off";
      case UNSEALED ->
          "cannot be verified: it has no hashes, so an older Berm wrote it or they were stripped";
      case NO_KEY ->
          "cannot be verified: the key is gone from Berm's state folder; restore it from a backup";
    };
  }
}
