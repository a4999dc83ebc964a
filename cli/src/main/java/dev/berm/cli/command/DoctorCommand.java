package dev.berm.cli.command;

import dev.berm.backend.Feature;
import dev.berm.backend.bubblewrap.UserNamespaceDiagnosis;
import dev.berm.config.PolicyKey;
import dev.berm.session.Backends;
import dev.berm.session.doctor.BackendProbe;
import dev.berm.session.doctor.HostProbe;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** {@code berm doctor}. */
final class DoctorCommand implements StateCommand {
  private static final Option APPARMOR = Option.toggle("--apparmor");

  @Override
  public List<Option> options() {
    return List.of(
        Option.JSON,
        APPARMOR,
        Option.of(PolicyKey.BACKEND),
        Option.of(PolicyKey.IMAGE),
        Option.of(PolicyKey.RUNTIME));
  }

  @Override
  public int execute(HostEnvironment host, Arguments arguments, Console console) {
    arguments.words(0, 0, "doctor [OPTIONS]");
    if (arguments.has(APPARMOR)) {
      UserNamespaceDiagnosis.profile(host).forEach(console::print);
      return 0;
    }
    List<BackendProbe> tryouts = BackendProbe.of(host, arguments.request(List.of()).flags());
    String wanted = tryouts.size() == 1 ? tryouts.getFirst().backend() : Backends.defaultName();
    boolean detailed = wanted.equals("bubblewrap");
    List<HostProbe.Finding> findings = detailed ? HostProbe.of(host) : List.of();
    boolean ready =
        detailed
            ? findings.stream().noneMatch(finding -> finding.state() == HostProbe.State.MISSING)
            : tryouts.stream()
                .anyMatch(probe -> probe.backend().equals(wanted) && probe.obstacle().isEmpty());
    if (arguments.has(Option.JSON)) {
      console.printJson(
          Json.object(
              "version",
              1,
              "ready",
              ready,
              "checks",
              findings.stream().map(DoctorCommand::json).toList(),
              "backends",
              tryouts.stream().map(DoctorCommand::json).toList()));
    } else {
      printFindings(findings, console);
      printTryouts(tryouts, !ready && detailed ? wanted : "", console);
      console.print(
          ready
              ? "Berm can run here."
              : "Berm cannot run here with " + wanted + " until nothing is missing.");
    }
    return ready ? 0 : 1;
  }

  private static Map<String, Object> json(HostProbe.Finding finding) {
    return Json.object(
        "protection",
        finding.protection(),
        "state",
        finding.state(),
        "detail",
        String.join("\n", finding.lines()));
  }

  private static Map<String, Object> json(BackendProbe probe) {
    Map<String, Object> protections = Json.object();
    probe.protections().forEach((feature, standing) -> protections.put(feature.word(), standing));
    return Json.object(
        "backend", probe.backend(),
        "usable", probe.obstacle().isEmpty(),
        "detail", String.join("\n", probe.obstacle()),
        "protections", protections);
  }

  private static void printFindings(List<HostProbe.Finding> findings, Console console) {
    List<List<String>> rows = new ArrayList<>();
    for (HostProbe.Finding finding : findings) {
      rows.add(
          List.of(finding.state().toString(), finding.protection(), finding.lines().getFirst()));
      finding.lines().stream().skip(1).forEach(line -> rows.add(List.of("", "", line)));
    }
    printBlock(rows, console);
  }

  /** The findings have explained one backend's obstacle already. */
  private static void printTryouts(List<BackendProbe> tryouts, String explained, Console console) {
    List<BackendProbe> usable =
        tryouts.stream().filter(probe -> probe.obstacle().isEmpty()).toList();
    List<List<String>> rows = new ArrayList<>();
    rows.add(
        Stream.concat(Stream.of("Backend"), usable.stream().map(BackendProbe::backend)).toList());
    for (Feature feature : Feature.values()) {
      Stream<String> cells =
          usable.stream().map(probe -> String.valueOf(probe.protections().get(feature)));
      rows.add(Stream.concat(Stream.of(feature.title()), cells).toList());
    }
    printBlock(usable.isEmpty() ? List.of() : rows, console);
    List<List<String>> obstacles = new ArrayList<>();
    for (BackendProbe probe : tryouts) {
      for (int i = 0; i < probe.obstacle().size() && !probe.backend().equals(explained); i++) {
        obstacles.add(List.of(i == 0 ? probe.backend() : "", probe.obstacle().get(i)));
      }
    }
    printBlock(obstacles, console);
  }

  private static void printBlock(List<List<String>> rows, Console console) {
    if (!rows.isEmpty()) {
      console.printTable("", rows);
      console.print("");
    }
  }
}
