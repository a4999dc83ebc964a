package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.backend.Backend;
import dev.berm.config.DidYouMean;
import dev.berm.config.PolicyKey;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.session.Backends;
import dev.berm.session.CrashRecovery;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import dev.berm.state.Sudo;
import dev.berm.workspace.journal.RunLookup;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;

/** Every command, and its help. */
public final class Subcommands {
  public static final List<String> NAMES =
      List.of(
          ("run attach stop init up exec down plan why doctor trust profiles runs log verify diff"
                  + " fetch apply discard undo prune ask request allow deny ui learn mcp prepare serve keys")
              .split(" "));

  /** In these commands, the first plain word starts another program's command line. */
  private static final List<String> TAKE_A_COMMAND = List.of("run", "plan", "learn");

  record Declaration(List<Option> options, BiFunction<Arguments, Console, Subcommand> factory) {}

  private interface StateFactory {
    Subcommand make(HostEnvironment host, Arguments arguments, Console console);
  }

  private Subcommands() {}

  /** "exec" is missing here, since the launcher implements it. */
  static Declaration named(String name) {
    return switch (name) {
      case "run" -> new Declaration(RunCommand.OPTIONS, RunCommand::new);
      case "attach" -> withState(AttachCommand.OPTIONS, AttachCommand::new);
      case "stop" -> withState(StopCommand.OPTIONS, StopCommand::new);
      case "init" -> withState(InitCommand.OPTIONS, InitCommand::new);
      case "profiles" -> withState(ProfilesCommand.OPTIONS, ProfilesCommand::new);
      case "learn" -> withState(LearnCommand.OPTIONS, LearnCommand::new);
      case "up" -> new Declaration(UpCommand.OPTIONS, UpCommand::new);
      case "mcp" -> new Declaration(McpCommand.OPTIONS, McpCommand::new);
      case "serve" -> new Declaration(ServeCommand.options(), ServeCommand::new);
      case "keys" -> withState(KeysCommand.OPTIONS, KeysCommand::new);
      case "down" -> withState(DownCommand.OPTIONS, DownCommand::new);
      case "plan" -> withState(PlanCommand.OPTIONS, PlanCommand::new);
      case "why" -> withState(WhyCommand.OPTIONS, WhyCommand::new);
      case "doctor" -> withState(DoctorCommand.OPTIONS, DoctorCommand::new);
      case "prepare" -> withState(PrepareCommand.OPTIONS, PrepareCommand::new);
      case "trust" -> withState(TrustCommand.OPTIONS, TrustCommand::new);
      case "runs" -> withState(RunsCommand.OPTIONS, RunsCommand::new);
      case "log" -> withState(LogCommand.OPTIONS, LogCommand::new);
      case "verify" -> withState(VerifyCommand.OPTIONS, VerifyCommand::new);
      case "diff" -> withState(DiffCommand.OPTIONS, DiffCommand::new);
      case "fetch" -> withState(FetchCommand.OPTIONS, FetchCommand::new);
      case "apply" -> withState(ApplyCommand.OPTIONS, ApplyCommand::new);
      case "discard" -> withState(DiscardCommand.OPTIONS, DiscardCommand::new);
      case "undo" -> withState(UndoCommand.OPTIONS, UndoCommand::new);
      case "prune" -> withState(PruneCommand.OPTIONS, PruneCommand::new);
      case "ui" -> withState(UiCommand.OPTIONS, UiCommand::new);
      case "ask" -> withState(AskCommand.OPTIONS, AskCommand::new);
      case "allow", "deny" ->
          withState(
              AllowDenyCommand.OPTIONS,
              (host, arguments, console) ->
                  new AllowDenyCommand(host, arguments, console, name.equals("allow")));
      case "request" -> new Declaration(RequestCommand.OPTIONS, RequestCommand::new);
      default ->
          throw new BermException(
              BermException.REFUSED,
              "unknown command \"" + name + "\"; " + DidYouMean.suggest(name, NAMES),
              List.of(
                  "To run a program of that name confined: berm run "
                      + TerminalEscaper.shellWord(name)));
    };
  }

  /** Recovers from a crash first. The commands that open a sandbox do that as a step of the run. */
  private static Declaration withState(List<Option> options, StateFactory factory) {
    return new Declaration(
        options,
        (arguments, console) -> {
          HostEnvironment host = HostEnvironment.current();
          FilePath root = RunLookup.locateProject(host, arguments.project());
          CrashRecovery.run(host, Project.at(host, root), console::say);
          return factory.make(host, arguments, console);
        });
  }

  /** Returns the exit status. */
  public static int execute(String name, List<String> words, Console console) {
    Declaration command = named(name);
    Arguments arguments =
        new Arguments(name, command.options, TAKE_A_COMMAND.contains(name), words);
    Optional<String> backend = arguments.value(Option.of(PolicyKey.BACKEND));
    if (backend.isPresent()
        && Backends.named(backend.get()).filter(Backend::needsRoot).isPresent()) {
      Sudo.becomeCaller(arguments.project());
    }
    return arguments.wantsHelp()
        ? printHelp(name, console)
        : command.factory.apply(arguments, console).run();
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
