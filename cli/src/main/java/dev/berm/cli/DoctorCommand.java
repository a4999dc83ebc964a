package dev.berm.cli;

import dev.berm.backend.Protection;
import dev.berm.backend.bubblewrap.NamespaceAdvice;
import dev.berm.host.Host;
import dev.berm.run.Backends;
import dev.berm.run.Checkup;
import dev.berm.run.Tryout;
import dev.berm.settings.Key;
import dev.berm.text.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** {@code berm doctor}. */
final class DoctorCommand implements Command {
  @Override
  public List<String> options() {
    return List.of(
        Arguments.JSON,
        Arguments.APPARMOR,
        Key.BACKEND.flag(),
        Key.IMAGE.flag(),
        Key.RUNTIME.flag());
  }

  @Override
  public int execute(Host host, Arguments arguments, Console console) {
    arguments.words(0, 0, "doctor [OPTIONS]");
    if (arguments.has(Arguments.APPARMOR)) {
      NamespaceAdvice.profile(host).forEach(console::print);
      return 0;
    }
    List<Tryout> tryouts = Tryout.of(host, arguments.request(List.of()).flags());
    String wanted = tryouts.size() == 1 ? tryouts.getFirst().backend() : Backends.defaultName();
    boolean detailed = wanted.equals("bubblewrap");
    List<Checkup.Finding> findings = detailed ? Checkup.of(host) : List.of();
    boolean ready =
        detailed
            ? findings.stream().noneMatch(finding -> finding.state() == Checkup.State.MISSING)
            : tryouts.stream()
                .anyMatch(tryout -> tryout.backend().equals(wanted) && tryout.obstacle().isEmpty());
    if (arguments.has(Arguments.JSON)) {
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

  private static Map<String, Object> json(Checkup.Finding finding) {
    return Json.object(
        "protection",
        finding.protection(),
        "state",
        finding.state(),
        "detail",
        String.join("\n", finding.lines()));
  }

  private static Map<String, Object> json(Tryout tryout) {
    Map<String, Object> protections = Json.object();
    tryout
        .protections()
        .forEach((protection, standing) -> protections.put(protection.word(), standing));
    return Json.object(
        "backend", tryout.backend(),
        "usable", tryout.obstacle().isEmpty(),
        "detail", String.join("\n", tryout.obstacle()),
        "protections", protections);
  }

  private static void printFindings(List<Checkup.Finding> findings, Console console) {
    List<List<String>> rows = new ArrayList<>();
    for (Checkup.Finding finding : findings) {
      rows.add(
          List.of(finding.state().toString(), finding.protection(), finding.lines().getFirst()));
      finding.lines().stream().skip(1).forEach(line -> rows.add(List.of("", "", line)));
    }
    printBlock(rows, console);
  }

  /** The findings have explained one backend's obstacle already. */
  private static void printTryouts(List<Tryout> tryouts, String explained, Console console) {
    List<Tryout> usable = tryouts.stream().filter(tryout -> tryout.obstacle().isEmpty()).toList();
    List<List<String>> rows = new ArrayList<>();
    rows.add(Stream.concat(Stream.of("Backend"), usable.stream().map(Tryout::backend)).toList());
    for (Protection protection : Protection.values()) {
      Stream<String> cells =
          usable.stream().map(tryout -> String.valueOf(tryout.protections().get(protection)));
      rows.add(Stream.concat(Stream.of(protection.title()), cells).toList());
    }
    printBlock(usable.isEmpty() ? List.of() : rows, console);
    List<List<String>> obstacles = new ArrayList<>();
    for (Tryout tryout : tryouts) {
      for (int i = 0; i < tryout.obstacle().size() && !tryout.backend().equals(explained); i++) {
        obstacles.add(List.of(i == 0 ? tryout.backend() : "", tryout.obstacle().get(i)));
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
