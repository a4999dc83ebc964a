package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.state.HostEnvironment;
import dev.berm.workspace.overlay.ChangeStore;
import java.util.List;

/** {@code berm apply}. */
record ApplyCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  static final List<Option> OPTIONS =
      List.of(
          Option.PROJECT,
          Option.CHOOSE,
          ApplyDialog.PROTECTED,
          ApplyDialog.MERGE,
          Option.REST,
          ApplyDialog.FORCE);

  @Override
  public int run() {
    ChangeSelector selector = ChangeSelector.ofHeld(host, arguments, console);
    if (arguments.has(Option.REST) && arguments.has(ApplyDialog.FORCE)) {
      throw new BermException(
          "--rest leaves conflicts out and --force applies them; give one of the two");
    }
    try (ChangeStore store = selector.open()) {
      return new ApplyDialog(host, store, selector, arguments::has, console).run();
    }
  }
}
