package dev.berm.cli;

import dev.berm.backend.qemu.GuestFiles;
import dev.berm.host.Host;
import dev.berm.sys.Fd;
import dev.berm.sys.Tty;
import dev.berm.text.OsText;
import java.util.List;

/** {@code berm prepare}. */
final class PrepareCommand implements Command {
  private static final String INCLUDE = "--include";
  private static final String MIRROR = "--mirror";
  private static final int WIDTH = 30;

  private String shown = "";

  @Override
  public List<String> options() {
    return List.of(INCLUDE, MIRROR);
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    arguments.words(0, 0, "prepare [--include PACKAGE,...] [--mirror URL]");
    boolean terminal = Tty.isTerminal(Fd.standard(2));
    try {
      GuestFiles.prepare(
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
            + host.abbreviate(GuestFiles.folder(host))
            + "; use it with: berm run --backend qemu -- COMMAND");
    return 0;
  }

  /** A terminal gets one line that moves, and a log a line for each step. */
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
