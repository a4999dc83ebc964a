package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.session.detach.Attachment;
import dev.berm.session.detach.DetachedRun;
import dev.berm.state.HostEnvironment;
import java.util.List;
import java.util.Optional;

/** {@code berm attach}. */
record AttachCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  static final List<Option> OPTIONS = List.of(Option.PROJECT);

  @Override
  public int run() {
    RunLog log =
        new RunSelector(host, arguments)
            .inRepository("attach [RUN]", one -> new DetachedRun(one).exists())
            .orElseThrow(() ->
                new BermException(
                    "this project has no detached run; start one with: berm run --detach COMMAND"));
    DetachedRun run = new DetachedRun(log);
    if (!run.exists()) {
      throw new BermException(
          "run %s was not started with --detach; see what it does with: berm log --follow %1$s"
              .formatted(log.id()));
    }
    Optional<Integer> left = new Attachment(host, run, console::say).run();
    if (left.isPresent()) {
      return left.get();
    }
    run.awaitLastLines().forEach(console::sayMore);
    if (log.exit().get("status") instanceof Number status) {
      return status.intValue();
    }
    throw new BermException(
        "run %s was killed; see what it did with: berm log %1$s".formatted(log.id()));
  }
}
