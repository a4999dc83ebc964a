package dev.berm.cli;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.run.Setup;
import dev.berm.settings.Layers;
import dev.berm.settings.Setting;
import dev.berm.settings.Trust;
import dev.berm.text.FilePath;
import dev.berm.text.Printable;
import java.util.List;
import java.util.TreeMap;

/** {@code berm trust}. */
final class TrustCommand implements Command {
  @Override
  public List<String> options() {
    return List.of(Arguments.PROJECT);
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    arguments.words(0, 0, "trust [--project DIR]");
    Project project = Project.find(host, arguments.project());
    Layers layers = Layers.read(host, project, List.of(), List.of());
    FilePath file = project.root().child(Layers.PROJECT_FILE);
    String digest =
        layers
            .digest()
            .orElseThrow(
                () -> new BermException("there is no " + file + " to trust; write one first"));
    Setup.of(host, project, layers).policy().files().warnings().forEach(console::say);
    Trust.approve(project, digest);
    console.say(
        "trusted "
            + file
            + " as it is now"
            + (layers.widening().isEmpty() ? "; it widens nothing" : ", with:"));
    showGrants(layers, console);
    return 0;
  }

  static void showGrants(Layers layers, Console console) {
    for (Setting setting : layers.widening()) {
      console.sayMore("  " + setting.rule());
      new TreeMap<>(setting.fields())
          .forEach((name, values) ->
              console.sayMore(
                  "    "
                      + name
                      + ": "
                      + Printable.command(values.stream().map(Setting::value).toList())));
    }
  }
}
