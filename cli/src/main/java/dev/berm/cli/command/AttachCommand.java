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
    RunLog log = chosen();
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

  /** The run that is named, or else the project's live detached run, or else its latest. */
  private RunLog chosen() {
    RunSelector selector = new RunSelector(host, arguments);
    List<String> words = arguments.words(0, 1, "attach [RUN]");
    if (!words.isEmpty()) {
      return selector.named(words.getFirst());
    }
    List<RunLog> live =
        selector.liveOfProject().stream().filter(AttachCommand::isDetached).toList();
    if (live.size() > 1) {
      return RunLog.of(host, selector.live(Optional.empty()).id()); // refuses, and lists them
    }
    return live.stream()
        .findFirst()
        .or(() -> selector.ofProject().filter(AttachCommand::isDetached).findFirst())
        .orElseThrow(() ->
            new BermException(
                "this project has no detached run; start one with: berm run --detach COMMAND"));
  }

  private static boolean isDetached(RunLog log) {
    return new DetachedRun(log).exists();
  }
}
