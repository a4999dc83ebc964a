package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.config.DidYouMean;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.TerminalEscaper;
import java.util.List;

/** Every command, and its help. */
public final class Subcommands {
  public static final List<String> NAMES =
      List.of(
          "run",
          "init",
          "up",
          "exec",
          "down",
          "plan",
          "why",
          "doctor",
          "trust",
          "profiles",
          "runs",
          "log",
          "verify",
          "diff",
          "apply",
          "discard",
          "undo",
          "prune",
          "ask",
          "allow",
          "deny",
          "ui",
          "learn",
          "mcp",
          "prepare",
          "serve",
          "keys");

  private Subcommands() {}

  /** "exec" is missing here, since the launcher implements it. */
  static Subcommand named(String name) {
    return switch (name) {
      case "run" -> new RunCommand();
      case "init" -> new InitCommand();
      case "profiles" -> new ProfilesCommand();
      case "learn" -> new LearnCommand();
      case "up" -> new UpCommand();
      case "mcp" -> new McpCommand();
      case "serve" -> new ServeCommand();
      case "keys" -> new KeysCommand();
      case "down" -> new DownCommand();
      case "plan" -> new PlanCommand();
      case "why" -> new WhyCommand();
      case "doctor" -> new DoctorCommand();
      case "prepare" -> new PrepareCommand();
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
      case "allow" -> new AllowDenyCommand(true);
      case "deny" -> new AllowDenyCommand(false);
      default ->
          throw new BermException(
              BermException.REFUSED,
              "unknown command \"" + name + "\"; " + DidYouMean.suggest(name, NAMES),
              List.of(
                  "To run a program of that name confined: berm run "
                      + TerminalEscaper.shellWord(name)));
    };
  }

  /** Returns the exit status. */
  public static int execute(String name, List<String> words, Console console) {
    Subcommand subcommand = named(name);
    Arguments arguments = new Arguments(name, subcommand, words);
    return arguments.wantsHelp()
        ? printHelp(name, console)
        : subcommand.execute(arguments, console);
  }

  /** The topic is a command, or "berm". Returns the exit status. */
  public static int printHelp(String topic, Console console) {
    text(topic).replace("{options}\n", text("options")).lines().forEach(console::print);
    return 0;
  }

  /** A help file, with its "{options}" placeholder left in. */
  static String text(String topic) {
    return DataFile.text(Subcommands.class, "help/" + topic + ".txt").orElseThrow();
  }
}
