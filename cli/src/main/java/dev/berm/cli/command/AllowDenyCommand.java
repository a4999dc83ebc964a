package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.api.Access;
import dev.berm.api.Run;
import dev.berm.policy.LiveGrant;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.List;

/** {@code berm allow} and {@code berm deny}. */
record AllowDenyCommand(HostEnvironment host, Arguments arguments, Console console, boolean allows)
    implements Subcommand {
  static final List<Option> OPTIONS = options();

  private static List<Option> options() {
    List<Option> options = new ArrayList<>(List.of(Option.PROJECT));
    for (LiveGrant.Kind kind : LiveGrant.Kind.values()) {
      options.add(new Option(kind.flag(), Option.Arity.ONE, true));
    }
    return List.copyOf(options);
  }

  @Override
  public int run() {
    List<Access> grants =
        arguments.runOptions().stream()
            .filter(option -> !option.startsWith(Option.PROJECT + "="))
            .map(Access::option)
            .toList();
    if (grants.isEmpty()) {
      changeHost();
    } else {
      change(grants);
    }
    return 0;
  }

  private void changeHost() {
    List<String> words = arguments.words(1, 2, name() + " HOST[:PORT] [RUN]");
    String pattern = words.getFirst();
    if (pattern.startsWith("/") || pattern.startsWith("~") || pattern.startsWith("./")) {
      throw new BermException(
          "\"%s\" is no host; for a path, write: berm %s --read PATH".formatted(pattern, name()));
    }
    Run run = new RunSelector(host, arguments).live(words.stream().skip(1).findFirst());
    console.say(allows ? run.allow(pattern) : run.deny(pattern));
  }

  private void change(List<Access> grants) {
    List<String> words = arguments.words(0, 1, name() + " " + grants.getFirst() + " [RUN]");
    if (!words.isEmpty() && words.getFirst().matches(".*[.:/].*")) {
      throw new BermException(
          "\"%s\" is no run; repeat the flag for each path, and %s a host in a command of its own"
              .formatted(words.getFirst(), name()));
    }
    Run run = new RunSelector(host, arguments).live(words.stream().findFirst());
    (allows ? run.allow(grants) : run.deny(grants)).forEach(console::say);
  }

  private String name() {
    return allows ? "allow" : "deny";
  }
}
