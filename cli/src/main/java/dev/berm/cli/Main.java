package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.journal.RunNames;
import dev.berm.run.Leftovers;
import dev.berm.sys.Fd;
import dev.berm.sys.Self;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.function.IntSupplier;

/** The command line. */
public final class Main {

  private Main() {}

  public static void main(String[] args) {
    new HeapWatch().start();
    Self.exit(launch(Host.arguments(args.length)));
  }

  static int launch(List<String> words) {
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
          words.size() > 1 && Commands.NAMES.contains(words.get(1)) ? words.get(1) : "berm",
          console);
    }
    Command command = Commands.named(name);
    if (command.opensSandbox()) {
      new WarmUp().start();
    }
    Arguments arguments = new Arguments(name, command, words.subList(1, words.size()));
    if (arguments.wantsHelp()) {
      return help(name, console);
    }
    if (!command.opensSandbox()) {
      Project project =
          new Project(RunNames.locateProject(host, arguments.project()), Project.states(host));
      Leftovers.conclude(host, project, console::say);
    }
    return command.execute(host, arguments, console);
  }

  static String version() {
    return String.valueOf(Main.class.getPackage().getImplementationVersion());
  }

  private static int help(String topic, Console console) {
    Commands.help(topic).lines().forEach(console::print);
    return 0;
  }
}
