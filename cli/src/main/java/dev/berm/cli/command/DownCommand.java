package dev.berm.cli.command;

import dev.berm.session.exec.SandboxName;
import dev.berm.state.HostEnvironment;
import java.util.List;

/** {@code berm down}. */
record DownCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  static final List<Option> OPTIONS = List.of();

  @Override
  public int run() {
    List<String> up = SandboxName.inUse(host);
    String others = up.isEmpty() ? "none is up" : "these are up: " + String.join(", ", up);
    String name = SandboxName.checked(arguments.words(1, 1, "down NAME; " + others).getFirst());
    if (up.contains(name)) {
      SandboxName.down(host, name, console::say);
    } else {
      // The aim is met, and a script's clean-up must not fail because the sandbox was idle.
      console.say("no sandbox named \"" + name + "\" is up; " + others);
    }
    return 0;
  }
}
