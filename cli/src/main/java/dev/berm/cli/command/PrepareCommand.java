package dev.berm.cli.command;

import dev.berm.backend.qemu.GuestImage;
import dev.berm.core.os.Fd;
import dev.berm.core.os.OsText;
import dev.berm.os.Tty;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.List;

/** {@code berm prepare}. */
record PrepareCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  private static final Option INCLUDE = Option.valued("--include");
  private static final Option CONTAINERS = Option.toggle("--containers");
  private static final Option MIRROR = Option.valued("--mirror");
  private static final int WIDTH = 30;

  static final List<Option> OPTIONS = List.of(INCLUDE, CONTAINERS, MIRROR);

  @Override
  public int run() {
    arguments.words(0, 0, "prepare [--include PACKAGE,...] [--containers] [--mirror URL]");
    List<String> packages = new ArrayList<>(OsText.split(arguments.value(INCLUDE).orElse(""), ','));
    if (arguments.has(CONTAINERS)) {
      packages.addAll(GuestImage.CONTAINER_PACKAGES);
    }
    StringBuilder shown = new StringBuilder();
    boolean terminal = Tty.isTerminal(Fd.standard(2));
    try {
      GuestImage.prepare(
          host,
          packages,
          arguments.value(MIRROR).orElse(""),
          (percent, step) -> show(percent, step, terminal, shown));
    } finally {
      if (terminal && !shown.isEmpty()) {
        console.sayMore("");
      }
    }
    String folder = host.abbreviate(GuestImage.folder(host));
    console.say("the guest is in " + folder + "; use it with: berm run --backend qemu -- COMMAND");
    return 0;
  }

  /** A terminal gets a progress bar, and any other output one line for each step. */
  private void show(int percent, String step, boolean terminal, StringBuilder shown) {
    int filled = percent * WIDTH / 100;
    String bar = String.format("[%-" + WIDTH + "s] %3d%% %-22s", "#".repeat(filled), percent, step);
    String state = terminal ? bar : step;
    if (!state.contentEquals(shown) && terminal) {
      console.redraw(bar);
    } else if (!state.contentEquals(shown)) {
      console.sayMore(bar.stripTrailing());
    }
    shown.replace(0, shown.length(), state);
  }
}
