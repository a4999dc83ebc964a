package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.state.HostEnvironment;
import dev.berm.workspace.overlay.ChangeStore;
import java.util.List;

/** {@code berm apply}. */
final class ApplyCommand implements StateCommand {
  @Override
  public List<Option> options() {
    return List.of(
        Option.PROJECT,
        Option.CHOOSE,
        ApplyDialog.PROTECTED,
        ApplyDialog.MERGE,
        Option.REST,
        ApplyDialog.FORCE);
  }

  @Override
  public int execute(HostEnvironment host, Arguments arguments, Console console) {
    ChangeSelector selector = ChangeSelector.of(host, arguments);
    if (arguments.has(Option.REST) && arguments.has(ApplyDialog.FORCE)) {
      throw new BermException(
          "--rest leaves conflicts out and --force applies them; give one of the two");
    }
    try (ChangeStore store = selector.open()) {
      return new ApplyDialog(host, store, selector, arguments::has, console).run();
    }
  }
}
