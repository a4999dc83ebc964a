package dev.berm.cli;

import dev.berm.host.Host;
import dev.berm.live.Door;
import dev.berm.live.Name;
import java.util.List;

/** {@code berm down}. */
final class DownCommand implements Command {
  @Override
  public List<String> options() {
    return List.of();
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    List<String> up = Name.inUse(host);
    String others = up.isEmpty() ? "none is up" : "these are up: " + String.join(", ", up);
    String name = Name.checked(arguments.words(1, 1, "down NAME; " + others).getFirst());
    if (up.contains(name)) {
      Door.end(host, name, console::say);
    } else {
      // The aim is met, and a script's clean-up must not fail because the sandbox was idle.
      console.say("no sandbox named \"" + name + "\" is up; " + others);
    }
    return 0;
  }
}
