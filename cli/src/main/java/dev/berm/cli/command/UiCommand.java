package dev.berm.cli.command;

import dev.berm.cli.ui.PageServer;
import dev.berm.cli.ui.Runs;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Quantity;
import dev.berm.state.HostEnvironment;
import dev.berm.workspace.journal.RunLookup;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** {@code berm ui}. */
record UiCommand(HostEnvironment host, Arguments arguments, Console console) implements Subcommand {
  private static final Option PORT = Option.valued("--port");
  static final List<Option> OPTIONS = List.of(Option.PROJECT, Option.ALL, PORT);

  @Override
  public int run() {
    arguments.words(0, 0, "ui [--all] [--port PORT]");
    Optional<FilePath> project =
        arguments.has(Option.ALL)
            ? Optional.empty()
            : Optional.of(RunLookup.locateProject(host, arguments.project()));
    // A browser leaves port 80 out of Host and Origin, and the other low ports need root.
    int port =
        arguments
            .value(PORT, text -> Quantity.whole(text, 1024, 65535, "a port for the page"))
            .orElse(0);
    BlockingQueue<String> links = new LinkedBlockingQueue<>();
    PageServer.start(port, new Runs(host, project), links::add);

    console.say("open this link in a browser; Ctrl-C ends the page");
    try {
      String link = links.take();
      while (true) {
        console.print(link);
        console.flush();
        link = links.take();
        console.say("a browser has used that link; this one is for another");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return 0;
    }
  }
}
