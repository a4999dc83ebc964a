package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.cli.command.Console;
import dev.berm.cli.command.HeapWatch;
import dev.berm.cli.command.Subcommands;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.Fd;
import dev.berm.os.StepTimer;
import dev.berm.session.LauncherPrefork;
import dev.berm.session.control.ForegroundClient;
import dev.berm.state.HostEnvironment;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;

/** The command line. */
public final class Main {

  private Main() {}

  public static void main(String[] args) {
    begin();
    int status = launch(HostEnvironment.arguments(args.length));
    LauncherPrefork.discard();
    StepTimer.done("finish");
    CurrentProcess.exit(status);
  }

  static void begin() {
    StepTimer.done("boot the JVM");
    ForegroundClient.closeChannelOnExec();
    LauncherPrefork.inherit();
    new HeapWatch().start();
  }

  static int launch(List<String> words) {
    Console console = new Console(Fd.standard(1), Fd.standard(2));
    try {
      int status = dispatch(words, console);
      console.flush();
      return status;
    } catch (BermException e) {
      console.say(e);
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

  private static int dispatch(List<String> words, Console console) {
    if (words.isEmpty()) {
      throw new BermException("no command given; try \"berm run -- COMMAND\", or see: berm --help");
    }
    String name = words.getFirst();
    if (name.equals("--version")) {
      console.print("berm " + version());
      return 0;
    }
    if (name.equals("exec")) { // the launcher starts no JVM for anything but its help
      return Subcommands.printHelp(name, console);
    }
    if (List.of("--help", "-h", "help").contains(name)) {
      return Subcommands.printHelp(
          words.size() > 1 && Subcommands.NAMES.contains(words.get(1)) ? words.get(1) : "berm",
          console);
    }

    return Subcommands.execute(name, words.subList(1, words.size()), console);
  }

  public static String version() {
    return String.valueOf(Main.class.getPackage().getImplementationVersion());
  }
}
