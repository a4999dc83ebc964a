package dev.berm.cli.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.cli.init.InitialPolicy;
import dev.berm.cli.init.SrtImport;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicySchema;
import dev.berm.config.Trust;
import dev.berm.core.os.Digest;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.session.Backends;
import dev.berm.session.ResolvedPolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** {@code berm init}. */
record InitCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  private static final Option SCHEMA = Option.toggle("--schema");
  static final List<Option> OPTIONS = List.of(Option.PROJECT, Option.FROM, Option.YES, SCHEMA);

  @Override
  public int run() {
    arguments.words(0, 0, "init [--from FILE [--yes]] [--project DIR]");
    if (arguments.has(SCHEMA)) {
      console.printJson(PolicySchema.of(Backends.names()));
      return 0;
    }
    Project project = Project.find(host, arguments.project());
    FilePath file = MergedSettings.fileOf(project);
    if (Stat.exists(file)) {
      throw new BermException(file + " exists already; edit it, or move it away first");
    }
    Optional<SrtImport> imported =
        arguments.value(Option.FROM).map(name -> SrtImport.read(host, project, name));
    InitialPolicy initial = new InitialPolicy(host, project, imported);
    byte[] text = initial.text().getBytes(UTF_8);
    // Check the policy before writing it. This also fills the toolchains' caches for the first run.
    MergedSettings settings =
        MergedSettings.read(
            host, project, List.of(), MergedSettings.parse(text, MergedSettings.PROJECT_FILE));
    ResolvedPolicy resolved = ResolvedPolicy.of(host, project, settings);
    try (Fd out = NoFollowFiles.create(file)) {
      out.write(text);
      NoFollowDirs.setMode(file, 0644);
    } catch (IOException e) {
      throw new BermException("write " + file, e, "check the project's permissions");
    }
    MergedSettings written = MergedSettings.read(host, project, List.of(), List.of());
    boolean grants = imported.isPresent() && !written.widening().isEmpty();
    boolean agreed = !grants || imported.get().isUsersOwn() || arguments.has(Option.YES);
    if (agreed) {
      Trust.approve(project, Digest.of("SHA-256", text));
    }
    console.say((agreed ? "wrote and trusted " : "wrote ") + host.abbreviate(file));
    initial.findings().forEach(line -> console.sayMore("  " + line));
    resolved.policy().files().warnings().forEach(warning -> console.say(warning.text()));
    resolved.toolchains().warnings().forEach(console::say);
    if (grants) {
      console.say("it grants:");
      TrustCommand.showGrants(written, console);
    }
    if (!agreed && Console.isInteractive() && console.confirmAfterFlush("Trust these grants?")) {
      Trust.approve(project, Digest.of("SHA-256", text));
      agreed = true;
    }
    console.sayMore(
        "  next: "
            + (agreed
                ? initial.firstRun()
                : "runs stop until you remove the grants, or agree to them with: berm trust"));
    return 0;
  }
}
