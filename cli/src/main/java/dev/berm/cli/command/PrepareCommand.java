package dev.berm.cli.command;

import dev.berm.backend.qemu.GuestImage;
import dev.berm.core.os.Fd;
import dev.berm.core.os.OsText;
import dev.berm.os.Tty;
import dev.berm.state.HostEnvironment;
import java.util.List;

/** {@code berm prepare}. */
final class PrepareCommand implements StateCommand {
  private static final Option INCLUDE = Option.valued("--include");
  private static final Option MIRROR = Option.valued("--mirror");
  private static final int WIDTH = 30;

  private String shown = "";

  @Override
  public List<Option> options() {
    return List.of(INCLUDE, MIRROR);
  }

  @Override
  public int execute(HostEnvironment host, Arguments arguments, Console console) {
    arguments.words(0, 0, "prepare [--include PACKAGE,...] [--mirror URL]");
    boolean terminal = Tty.isTerminal(Fd.standard(2));
    try {
      GuestImage.prepare(
          host,
          OsText.split(arguments.value(INCLUDE).orElse(""), ','),
          arguments.value(MIRROR).orElse(""),
          (percent, step) -> show(percent, step, terminal, console));
    } finally {
      if (terminal && !shown.isEmpty()) {
        console.sayMore("");
      }
    }
    console.say(
        "the guest is in "
            + host.abbreviate(GuestImage.folder(host))
            + "; use it with: berm run --backend qemu -- COMMAND");
    return 0;
  }

  /** A terminal gets a progress bar, and any other output one line for each step. */
  private void show(int percent, String step, boolean terminal, Console console) {
    int filled = percent * WIDTH / 100;
    String bar = String.format("[%-" + WIDTH + "s] %3d%% %-22s", "#".repeat(filled), percent, step);
    String state = terminal ? bar : step;
    if (!state.equals(shown) && terminal) {
      console.redraw(bar);
    } else if (!state.equals(shown)) {
      console.sayMore(bar.stripTrailing());
    }
    shown = state;
  }
}
