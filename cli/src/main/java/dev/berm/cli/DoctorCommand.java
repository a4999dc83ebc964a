package dev.berm.cli;

import dev.berm.host.Host;
import dev.berm.run.Checkup;
import dev.berm.text.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** {@code berm doctor}. */
final class DoctorCommand implements Command {
  @Override
  public List<String> options() {
    return List.of(Arguments.JSON);
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    arguments.words(0, 0, "doctor [--json]");
    List<Checkup.Finding> findings = Checkup.of(host);
    boolean ready =
        findings.stream().noneMatch(finding -> finding.state() == Checkup.State.MISSING);
    if (arguments.has(Arguments.JSON)) {
      List<Map<String, Object>> checks =
          findings.stream()
              .map(finding ->
                  Json.object(
                      "protection",
                      finding.protection(),
                      "state",
                      finding.state(),
                      "detail",
                      String.join("\n", finding.lines())))
              .toList();
      console.printJson(Json.object("version", 1, "ready", ready, "checks", checks));
    } else {
      List<List<String>> rows = new ArrayList<>();
      for (Checkup.Finding finding : findings) {
        rows.add(
            List.of(finding.state().toString(), finding.protection(), finding.lines().getFirst()));
        finding.lines().stream().skip(1).forEach(line -> rows.add(List.of("", "", line)));
      }
      console.printTable("", rows);
      console.print(
          ready ? "Berm can run here." : "Berm cannot run here until nothing is missing.");
    }
    return ready ? 0 : 1;
  }
}
