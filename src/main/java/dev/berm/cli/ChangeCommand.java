package dev.berm.cli;

import dev.berm.control.RunControl;
import dev.berm.host.Host;
import dev.berm.network.Steering;
import dev.berm.text.Quantity;
import java.util.List;

/** {@code berm allow} and {@code berm deny}. */
final class ChangeCommand implements Command {
  private final boolean allows;

  ChangeCommand(boolean allows) {
    this.allows = allows;
  }

  @Override
  public List<String> options() {
    return List.of(Arguments.PROJECT);
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    List<String> words = arguments.words(1, 2, (allows ? "allow" : "deny") + " HOST[:PORT] [RUN]");
    String pattern = words.getFirst();
    RunControl run = LiveRun.choose(host, arguments, words.stream().skip(1).findFirst());
    Steering.Effect effect = allows ? run.allow(pattern) : run.deny(pattern);
    console.say(
        (allows ? "allowed " : "denied ")
            + pattern
            + " for the rest of run "
            + run.id()
            + part("closed", effect.closed(), "connection")
            + part("settled", effect.settled(), "question"));
    return 0;
  }

  private static String part(String verb, int count, String noun) {
    return count == 0 ? "" : "; " + verb + " " + Quantity.count(count, noun);
  }
}
