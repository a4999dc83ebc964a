package dev.berm.cli.command;

import dev.berm.api.Run;
import dev.berm.state.HostEnvironment;
import java.util.List;

/** {@code berm allow} and {@code berm deny}. */
record AllowDenyCommand(HostEnvironment host, Arguments arguments, Console console, boolean allows)
    implements Subcommand {
  static final List<Option> OPTIONS = List.of(Option.PROJECT);

  @Override
  public int run() {
    List<String> words = arguments.words(1, 2, (allows ? "allow" : "deny") + " HOST[:PORT] [RUN]");
    String pattern = words.getFirst();
    Run run = new RunSelector(host, arguments).live(words.stream().skip(1).findFirst());
    console.say(allows ? run.allow(pattern) : run.deny(pattern));
    return 0;
  }
}
