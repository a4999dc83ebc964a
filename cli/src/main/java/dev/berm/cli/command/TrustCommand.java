package dev.berm.cli.command;

import dev.berm.BermException;
import dev.berm.config.MergedSettings;
import dev.berm.config.Setting;
import dev.berm.config.Trust;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.session.ResolvedPolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.List;
import java.util.TreeSet;

/** {@code berm trust}. */
record TrustCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  static final List<Option> OPTIONS = List.of(Option.PROJECT);

  @Override
  public int run() {
    arguments.words(0, 0, "trust [--project DIR]");
    Project project = Project.find(host, arguments.project());
    MergedSettings settings = MergedSettings.read(host, project, List.of(), List.of());
    FilePath file = MergedSettings.fileOf(project);
    String digest =
        settings
            .digest()
            .orElseThrow(
                () -> new BermException("there is no " + file + " to trust; write one first"));
    ResolvedPolicy.of(host, project, settings)
        .policy()
        .files()
        .warnings()
        .forEach(warning -> console.say(warning.text()));
    Trust.approve(project, digest);
    String ending = settings.widening().isEmpty() ? "; it widens nothing" : ", with:";
    console.say("trusted " + file + " as it is now" + ending);
    showGrants(settings, console);
    return 0;
  }

  static void showGrants(MergedSettings settings, Console console) {
    for (Setting setting : settings.widening()) {
      console.sayMore("  " + setting.rule());
      for (String name : new TreeSet<>(setting.fields().keySet())) {
        List<String> values = setting.optional(name).stream().map(Setting::value).toList();
        console.sayMore("    " + name + ": " + TerminalEscaper.command(values));
      }
    }
  }
}
