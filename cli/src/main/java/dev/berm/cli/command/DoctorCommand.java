package dev.berm.cli.command;

import static java.util.Objects.requireNonNull;

import dev.berm.backend.Feature;
import dev.berm.backend.bubblewrap.AppArmorProfile;
import dev.berm.config.PolicyKey;
import dev.berm.session.Backends;
import dev.berm.session.Doctor;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** {@code berm doctor}. */
record DoctorCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  private static final Option APPARMOR = Option.toggle("--apparmor");
  private static final Option CONTAINERS = Option.of(PolicyKey.CONTAINERS);
  static final List<Option> OPTIONS =
      List.of(
          Option.JSON,
          APPARMOR,
          Option.of(PolicyKey.BACKEND),
          CONTAINERS,
          Option.of(PolicyKey.IMAGE),
          Option.of(PolicyKey.RUNTIME),
          Option.of(PolicyKey.ROOTFS),
          Option.of(PolicyKey.TARGET));

  @Override
  public int run() {
    arguments.words(0, 0, "doctor [OPTIONS]");
    if (arguments.has(APPARMOR)) {
      AppArmorProfile.ofPackage(host).lines().forEach(console::print);
      return 0;
    }
    Doctor doctor = new Doctor(host);
    List<Doctor.BackendResult> backends = doctor.tryBackends(arguments.request(List.of()).flags());
    String wanted = backends.size() == 1 ? backends.getFirst().name() : Backends.defaultName();
    boolean detailed = wanted.equals("bubblewrap");
    List<Doctor.Check> checks =
        detailed ? doctor.tryBubblewrap(arguments.has(CONTAINERS)) : List.of();
    boolean ready =
        detailed
            ? checks.stream().noneMatch(check -> check.state() == Doctor.State.MISSING)
            : backends.stream()
                .anyMatch(backend -> backend.name().equals(wanted) && backend.obstacle().isEmpty());
    if (arguments.has(Option.JSON)) {
      Map<String, Object> report = Json.object("version", 1, "ready", ready);
      report.put("checks", checks.stream().map(DoctorCommand::json).toList());
      report.put("backends", backends.stream().map(DoctorCommand::json).toList());
      console.printJson(report);
    } else {
      printChecks(checks);
      printBackends(backends, !ready && detailed ? wanted : "");
      console.print(
          ready
              ? "Berm can run here."
              : "Berm cannot run here with " + wanted + " until nothing is missing.");
    }
    return ready ? 0 : 1;
  }

  private static Map<String, Object> json(Doctor.Check check) {
    return Json.object(
        "protection", check.protection(),
        "state", word(check.state()),
        "detail", String.join("\n", check.lines()));
  }

  private static Map<String, Object> json(Doctor.BackendResult backend) {
    Map<String, Object> protections = Json.object();
    backend
        .protections()
        .forEach((feature, support) -> protections.put(feature.word(), word(support)));
    return Json.object(
        "backend", backend.name(),
        "usable", backend.obstacle().isEmpty(),
        "detail", String.join("\n", backend.obstacle()),
        "protections", protections);
  }

  private void printChecks(List<Doctor.Check> checks) {
    List<List<String>> rows = new ArrayList<>();
    for (Doctor.Check check : checks) {
      rows.add(List.of(word(check.state()), check.protection(), check.lines().getFirst()));
      check.lines().stream().skip(1).forEach(line -> rows.add(List.of("", "", line)));
    }
    printBlock(rows);
  }

  /** Leaves out the obstacle of the backend that the checks have explained. */
  private void printBackends(List<Doctor.BackendResult> backends, String explained) {
    List<Doctor.BackendResult> usable =
        backends.stream().filter(backend -> backend.obstacle().isEmpty()).toList();
    List<List<String>> rows = new ArrayList<>();
    rows.add(
        Stream.concat(Stream.of("Backend"), usable.stream().map(Doctor.BackendResult::name))
            .toList());
    for (Feature feature : Feature.values()) {
      Stream<String> cells =
          usable.stream().map(backend -> word(requireNonNull(backend.protections().get(feature))));
      rows.add(Stream.concat(Stream.of(feature.title()), cells).toList());
    }
    printBlock(usable.isEmpty() ? List.of() : rows);
    List<List<String>> obstacles = new ArrayList<>();
    for (Doctor.BackendResult backend : backends) {
      for (int i = 0; i < backend.obstacle().size() && !backend.name().equals(explained); i++) {
        obstacles.add(List.of(i == 0 ? backend.name() : "", backend.obstacle().get(i)));
      }
    }
    printBlock(obstacles);
  }

  private static String word(Enum<?> value) {
    return value.name().toLowerCase(Locale.ROOT);
  }

  private void printBlock(List<List<String>> rows) {
    if (!rows.isEmpty()) {
      console.printTable("", rows);
      console.print("");
    }
  }
}
