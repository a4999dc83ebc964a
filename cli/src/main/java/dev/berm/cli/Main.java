package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.run.Leftovers;
import dev.berm.sys.Fd;
import dev.berm.sys.Self;
import dev.berm.text.DataFile;
import dev.berm.text.Printable;
import dev.berm.text.Spelling;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.function.IntSupplier;

/** The command line. */
public final class Main {
  private static final List<String> COMMANDS =
      List.of(
          "run", "up", "exec", "down", "plan", "why", "doctor", "trust", "runs", "log", "verify",
          "diff", "apply", "discard", "undo", "prune", "ask", "allow", "deny", "ui", "learn",
          "mcp");

  private Main() {}

  public static void main(String[] args) {
    Self.exit(launch(Host.arguments(args.length)));
  }

  static int launch(List<String> words) {
    new WarmUp().start();
    Console console = new Console(Fd.standard(1), Fd.standard(2));
    return execute(() -> dispatch(Host.current(), words, console), console);
  }

  private static int execute(IntSupplier work, Console console) {
    try {
      int status = work.getAsInt();
      console.flush();
      return status;
    } catch (BermException e) {
      console.say(e.getMessage());
      e.details().forEach(console::sayMore);
      return e.status();
    } catch (RuntimeException | Error e) {
      console.say(
          "internal error: " + e + "; please report it, with the output under BERM_DEBUG=1");
      if (System.getenv("BERM_DEBUG") != null) {
        StringWriter trace = new StringWriter();
        e.printStackTrace(new PrintWriter(trace));
        trace.toString().replace("\t", "  ").lines().forEach(console::sayMore);
      }
      return BermException.REFUSED;
    }
  }

  private static int dispatch(Host host, List<String> words, Console console) {
    if (words.isEmpty()) {
      throw new BermException("no command given; try \"berm run -- COMMAND\", or see: berm --help");
    }
    String name = words.getFirst();
    if (name.equals("--version")) {
      console.print("berm " + version());
      return 0;
    }
    if (name.equals("exec")) { // the launcher starts no JVM for anything but its help
      return help(name, console);
    }
    if (List.of("--help", "-h", "help").contains(name)) {
      return help(
          words.size() > 1 && COMMANDS.contains(words.get(1)) ? words.get(1) : "berm", console);
    }
    Command command = command(name);
    Arguments arguments = new Arguments(name, command, words.subList(1, words.size()));
    if (arguments.wantsHelp()) {
      return help(name, console);
    }
    if (!command.opensSandbox()) {
      Project project =
          new Project(Project.locate(host, arguments.project()), Project.states(host));
      Leftovers.conclude(host, project, console::say);
    }
    return command.execute(host, arguments, console);
  }

  static String version() {
    return String.valueOf(Main.class.getPackage().getImplementationVersion());
  }

  private static Command command(String name) {
    return switch (name) {
      case "run" -> new RunCommand();
      case "learn" -> new LearnCommand();
      case "up" -> new UpCommand();
      case "mcp" -> new McpCommand();
      case "down" -> new DownCommand();
      case "plan" -> new PlanCommand();
      case "why" -> new WhyCommand();
      case "doctor" -> new DoctorCommand();
      case "trust" -> new TrustCommand();
      case "runs" -> new RunsCommand();
      case "log" -> new LogCommand();
      case "verify" -> new VerifyCommand();
      case "diff" -> new DiffCommand();
      case "apply" -> new ApplyCommand();
      case "discard" -> new DiscardCommand();
      case "undo" -> new UndoCommand();
      case "prune" -> new PruneCommand();
      case "ui" -> new UiCommand();
      case "ask" -> new AskCommand();
      case "allow" -> new ChangeCommand(true);
      case "deny" -> new ChangeCommand(false);
      default ->
          throw new BermException(
              BermException.REFUSED,
              "unknown command \"" + name + "\"; " + Spelling.suggest(name, COMMANDS),
              List.of(
                  "To run a program of that name confined: berm run " + Printable.shellWord(name)));
    };
  }

  private static int help(String topic, Console console) {
    String options = DataFile.text(Main.class, "help/options.txt").orElseThrow();
    DataFile.text(Main.class, "help/" + topic + ".txt")
        .orElseThrow()
        .replace("{options}\n", options)
        .lines()
        .forEach(console::print);
    return 0;
  }
}
