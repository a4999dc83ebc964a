package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.journal.RunNames;
import dev.berm.text.FilePath;
import dev.berm.text.Quantity;
import dev.berm.ui.PageServer;
import dev.berm.ui.Runs;
import dev.berm.ui.Wording;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** {@code berm ui}. */
final class UiCommand implements Command {
  private static final String PORT = "--port";

  @Override
  public List<String> options() {
    return List.of(Arguments.PROJECT, Arguments.ALL, PORT);
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    arguments.words(0, 0, "ui [--all] [--port PORT]");
    Optional<FilePath> project =
        arguments.has(Arguments.ALL)
            ? Optional.empty()
            : Optional.of(RunNames.locateProject(host, arguments.project()));
    BlockingQueue<String> links = new LinkedBlockingQueue<>();
    PageServer.start(
        arguments.value(PORT).map(UiCommand::port).orElse(0),
        new Runs(host, project),
        new Wording(EventText::of, VerifyCommand::describe),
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
