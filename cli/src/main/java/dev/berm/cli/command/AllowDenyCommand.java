package dev.berm.cli.command;

import dev.berm.api.Run;
import dev.berm.state.HostEnvironment;
import java.util.List;

/** {@code berm allow} and {@code berm deny}. */
final class AllowDenyCommand implements StateCommand {
  private final boolean allows;

  AllowDenyCommand(boolean allows) {
    this.allows = allows;
  }

  @Override
  public List<Option> options() {
    return List.of(Option.PROJECT);
  }

  @Override
  public int execute(HostEnvironment host, Arguments arguments, Console console) {
    List<String> words = arguments.words(1, 2, (allows ? "allow" : "deny") + " HOST[:PORT] [RUN]");
    String pattern = words.getFirst();
    Run run = LiveRun.choose(host, arguments, words.stream().skip(1).findFirst());
    console.say(allows ? run.allow(pattern) : run.deny(pattern));
    return 0;
  }
}
