package dev.berm.cli.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.audit.RunLog;
import dev.berm.cli.learn.GrantApprover;
import dev.berm.cli.learn.Learner;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.session.ResolvedPolicy;
import dev.berm.state.HostEnvironment;
import java.nio.file.Files;
import java.util.List;
import java.util.Optional;

/** {@code berm learn}. */
record LearnCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  private static final String USAGE = "learn [OPTIONS] [--] COMMAND..., or: berm learn --from RUN";
  private static final Option OUTPUT = Option.valued("--output");
  static final List<Option> OPTIONS =
      Option.policyAnd(Option.YES, Option.FROM, OUTPUT).stream()
          .filter(option -> !option.equals(Option.of(PolicyKey.DIRECT)))
          .toList();

  @Override
  public int run() {
    Optional<String> from = arguments.value(Option.FROM);
    List<String> command =
        from.isPresent()
            ? arguments.words(0, 0, USAGE)
            : arguments.words(1, Integer.MAX_VALUE, USAGE);
    ResolvedPolicy resolved = ResolvedPolicy.of(host, arguments.request(command));
    Optional<String> name = arguments.value(OUTPUT);
    Optional<FilePath> output = name.map(given -> newOutputFile(resolved, given));
    Learner learner = new Learner(resolved, consent(), console::say);
    Learner.Result result =
        from.isPresent()
            ? learner.fromLog(pastRun(resolved, from.get()))
            : learner.byRunning(command);

    if (output.isEmpty()) {
      result.policy().forEach(console::print);
    }
    result.remarks().forEach(console::say);
    output.ifPresent(file -> write(file, result));
    console.say(advice(resolved, name, output));
    return 0;
  }

  private GrantApprover consent() {
    if (arguments.has(Option.YES)) {
      return new GrantApprover.Given();
    }
    return Console.isInteractive()
        ? new GrantApprover.Asked(console::confirm)
        : new GrantApprover.Absent();
  }

  private RunLog pastRun(ResolvedPolicy resolved, String name) {
    RunLog run = new RunSelector(host, arguments).named(name);
    Object project = run.start().get("project");
    if (project == null) {
      throw new BermException(
          "the log of run " + run.id() + " is damaged; see: berm verify " + run.id());
    }
    if (!resolved.project().root().toString().equals(project)) {
      throw new BermException(
          "run %s is of another project; pass --project %s"
              .formatted(run.id(), TerminalEscaper.shellWord(project.toString())));
    }
    return run;
  }

  /** Checked before the rounds, so that a bad name fails early. */
  private static FilePath newOutputFile(ResolvedPolicy resolved, String name) {
    FilePath named = resolved.host().folder().resolve(name);
    ResolvedPath folder = ResolvedPath.of(named.parent());
    FilePath file = folder.real().child(named.name());
    String problem = "";
    if (Stat.exists(file)) {
      problem =
          "that exists, and Berm does not overwrite it; name a new file, and copy over what you want";
    } else if (resolved.policy().files().rules().mayRedirect(folder)) {
      problem =
          "that is behind a link that a sandbox could have made; if you mean %s, name that path"
              .formatted(file);
    } else if (!Stat.is(folder.real(), Stat.Kind.FOLDER)
        || !Files.isWritable(folder.real().nio())) {
      problem = named.parent() + " is no folder that you can write to; choose another";
    }
    if (!problem.isEmpty()) {
      throw new BermException(OUTPUT + " " + name + ": " + problem);
    }
    return file;
  }

  private void write(FilePath file, Learner.Result result) {
    try (Fd out = NoFollowFiles.create(file)) {
      out.write((String.join("\n", result.policy()) + "\n").getBytes(UTF_8));
    } catch (Errno e) {
      result.policy().forEach(console::print);
      throw new BermException("write " + file, e, "the policy is on standard output instead");
    }
  }

  private static String advice(
      ResolvedPolicy resolved, Optional<String> name, Optional<FilePath> output) {
    if (output.equals(Optional.of(MergedSettings.fileOf(resolved.project())))) {
      return "wrote berm.toml; read it, then run: berm trust";
    }
    return name.map(file -> "wrote " + file + "; use it with")
            .orElse("save the policy, and use it with")
        + " berm run --policy "
        + name.map(TerminalEscaper::shellWord).orElse("FILE")
        + ", or put it in the project's berm.toml and run: berm trust";
  }
}
