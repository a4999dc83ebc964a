package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.policy.LiveGrant;
import java.util.List;
import java.util.stream.Stream;

/** {@code berm request} outside a sandbox. Inside one, berm-request takes its place. */
record RequestCommand(Arguments arguments, Console console) implements Subcommand {
  static final List<Option> OPTIONS =
      Stream.concat(
              Stream.of(LiveGrant.Kind.values()).map(LiveGrant.Kind::flag),
              Stream.of("--allow-host", "--reason", "--wait"))
          .map(Option::valued)
          .toList();

  @Override
  public int run() {
    throw new BermException(
        "berm request works only inside a sandbox; out here, answer with berm ask, or grant with berm allow");
  }
}
