package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.cli.ui.EventFormatter;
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
final class UiCommand implements Subcommand {
  private static final String PORT = "--port";

  @Override
  public List<String> options() {
    return List.of(Arguments.PROJECT, Arguments.ALL, PORT);
  }

  @Override
  public int execute(HostEnvironment host, Arguments arguments, Console console) {
    arguments.words(0, 0, "ui [--all] [--port PORT]");
    Optional<FilePath> project =
        arguments.has(Arguments.ALL)
            ? Optional.empty()
            : Optional.of(RunLookup.locateProject(host, arguments.project()));
    BlockingQueue<String> links = new LinkedBlockingQueue<>();
    PageServer.start(
        arguments.value(PORT).map(UiCommand::port).orElse(0),
        new Runs(host, project),
        new EventFormatter(EventText::of, VerifyCommand::describe),
        links::add);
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

  private static int port(String text) {
    try {
      // A browser leaves port 80 out of Host and Origin, and the other low ones need root.
      return Quantity.whole(text, 1024, 65535, "a port for the page");
    } catch (IllegalArgumentException e) {
      throw new BermException(PORT + ": " + e.getMessage());
    }
  }
}
