package dev.berm.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.run.Backends;
import dev.berm.run.Setup;
import dev.berm.settings.Layers;
import dev.berm.settings.PolicySchema;
import dev.berm.settings.Trust;
import dev.berm.starter.SrtImport;
import dev.berm.starter.Starter;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Fd;
import dev.berm.sys.Sha256;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** {@code berm init}. */
final class InitCommand implements Command {
  static final String SCHEMA = "--schema";
  private static final String FROM = "--from";

  @Override
  public List<String> options() {
    return List.of(Arguments.PROJECT, FROM, Arguments.YES, SCHEMA);
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    arguments.words(0, 0, "init [--from FILE [--yes]] [--project DIR]");
    if (arguments.has(SCHEMA)) {
      console.printJson(PolicySchema.of(Backends.names()));
      return 0;
    }
    Project project = Project.find(host, arguments.project());
    FilePath file = project.root().child(Layers.PROJECT_FILE);
    if (Stat.exists(file)) {
      throw new BermException(file + " exists already; edit it, or move it away first");
    }
    Optional<SrtImport> imported =
        arguments.value(FROM).map(name -> SrtImport.read(host, project, name));
    Starter starter = new Starter(host, project, imported);
    byte[] text = starter.text().getBytes(UTF_8);
    // Before anything is written. It also asks each tool once, so that no run has to wait for that.
    Layers layers = Layers.read(host, project, List.of(), Layers.parse(text, Layers.PROJECT_FILE));
    Setup setup = Setup.of(host, project, layers);
    try (Fd out = ExactFiles.create(file)) {
      out.write(text);
      Entries.setMode(file, 0644);
    } catch (IOException e) {
      throw new BermException("write " + file, e, "check the project's permissions");
    }
    Layers written = Layers.read(host, project, List.of(), List.of());
    boolean grants = imported.isPresent() && !written.widening().isEmpty();
    boolean agreed = !grants || imported.get().isUsersOwn() || arguments.has(Arguments.YES);
    if (agreed) {
      Trust.approve(project, Sha256.hex(text));
    }
    console.say((agreed ? "wrote and trusted " : "wrote ") + host.abbreviate(file));
    starter.findings().forEach(line -> console.sayMore("  " + line));
    setup.policy().files().warnings().forEach(console::say);
    setup.supplies().warnings().forEach(console::say);
    if (grants) {
      console.say("it grants:");
      TrustCommand.showGrants(written, console);
    }
    if (!agreed
        && Prompt.personIsThere()
        && new Prompt(console).confirmAfresh("Trust these grants?")) {
      Trust.approve(project, Sha256.hex(text));
      agreed = true;
    }
    console.sayMore(
        "  next: "
            + (agreed
                ? starter.firstRun()
                : "runs stop until you remove the grants, or agree to them with: berm trust"));
    return 0;
  }
}
