package dev.berm.cli.command;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.core.os.CurrentProcess;
import dev.berm.policy.apparmor.AppArmorRules;
import dev.berm.session.Backends;
import dev.berm.session.PlanReport;
import dev.berm.session.ResolvedPolicy;
import dev.berm.session.Session;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;

/** {@code berm plan}. It builds the sandbox and runs nothing in it, so that it reports facts. */
record PlanCommand(HostEnvironment host, Arguments arguments, Console console)
    implements Subcommand {
  private static final Option APPARMOR_RULES = Option.toggle("--apparmor-rules");

  static final List<Option> OPTIONS = Option.policyAnd(Option.JSON, APPARMOR_RULES);

  @Override
  public int run() {
    Map<String, Object> plan = Json.object("version", 1);
    ResolvedPolicy resolved = ResolvedPolicy.of(host, arguments.request(arguments.words()));
    if (arguments.has(APPARMOR_RULES)) {
      printAppArmorRules(resolved);
      return 0;
    }
    Backends.requireSupport(resolved, false);
    PlanReport report = Session.dryRun(resolved, "0-plan-" + CurrentProcess.pid());
    report.requireLimits();
    plan.putAll(report.toJson());
    if (arguments.has(Option.JSON)) {
      console.printJson(plan);
    } else {
      print(plan);
    }
    return 0;
  }

  /** Builds no sandbox, since the profile may be wanted where none can be built. */
  private void printAppArmorRules(ResolvedPolicy resolved) {
    if (arguments.has(Option.JSON)) {
      throw new BermException("--apparmor-rules prints a profile, not JSON; leave out --json");
    }
    AppArmorRules.of(host, resolved.project().root(), resolved.policy()).forEach(console::print);
    resolved.policy().files().warnings().forEach(warning -> console.say(warning.text()));
    console.say(
        "AppArmor cannot express all of the policy; the profile's first lines name the rest");
  }

  private void print(Map<String, Object> plan) {
    Map<?, ?> network = (Map<?, ?>) requireNonNull(plan.get("network"));
    console.print("Project   " + plan.get("project"));
    console.print("Home      " + plan.get("home"));
    console.print("Backend   " + plan.get("backend") + ": " + plan.get("walls"));
    section("Files (nothing else is visible)", plan, "files", PlanCommand::file);
    section("Variables", plan, "variables", item -> List.of(text(item, "name"), rule(item)));
    String gateway =
        Objects.equals(network.get("transparent"), true)
            ? "transparent gateway"
            : "gateway by proxy variables";
    section(
        "Network: " + network.get("mode") + " (" + gateway + ")",
        network,
        "rules",
        PlanCommand::networkRule);
    if (network.get("proxy") != null) {
      console.print("  through the proxy " + network.get("proxy"));
    }
    if (!Json.list(plan, "secrets").isEmpty()) {
      section("Secrets (the sandbox has placeholders)", plan, "secrets", PlanCommand::secret);
    }
    if (!Json.list(plan, "commands").isEmpty()) {
      section(
          "Denied commands (a guard against mistakes, not a boundary)",
          plan,
          "commands",
          item -> List.of(text(item, "deny"), source(item)));
    }
    section("Limits", plan, "limits", PlanCommand::limit);
    Map<?, ?> gaps = (Map<?, ?>) requireNonNull(plan.get("gaps"));
    if (!gaps.isEmpty()) {
      console.print("");
      console.print("Gaps");
      gaps.values().forEach(gap -> console.print("  " + gap));
    }
    console.print("");
    console.print("Notes");
    Json.list(plan, "notes").stream()
        .filter(note -> !gaps.containsValue(note))
        .forEach(note -> console.print("  " + note));
  }

  private void section(
      String title, Map<?, ?> from, String key, Function<Map<?, ?>, List<String>> row) {
    console.print("");
    console.print(title);
    console.printTable(
        "  ", Json.list(from, key).stream().map(item -> row.apply((Map<?, ?>) item)).toList());
  }

  private static List<String> file(Map<?, ?> item) {
    String access = item.containsKey("held") ? "held" : text(item, "access");
    return List.of(access, text(item, "path"), rule(item));
  }

  private static List<String> networkRule(Map<?, ?> item) {
    String value = text(item, "value") + listed(item, "methods") + listed(item, "paths");
    return List.of(text(item, "key"), value, source(item));
  }

  private static List<String> secret(Map<?, ?> item) {
    return List.of(
        text(item, "name"), "from " + text(item, "from"), destination(item), source(item));
  }

  private static List<String> limit(Map<?, ?> item) {
    String by = Objects.equals(item.get("approximate"), true) ? "approximate, by " : "by ";
    return List.of(
        text(item, "limit"), text(item, "value"), by + text(item, "mechanism"), source(item));
  }

  private static String rule(Map<?, ?> item) {
    return text(item, "rule") + " " + source(item);
  }

  private static String source(Map<?, ?> item) {
    return "(" + text(item, "source") + ")";
  }

  private static String text(Map<?, ?> item, String key) {
    return String.valueOf(item.get(key));
  }

  private static String destination(Map<?, ?> secret) {
    if (Json.list(secret, "hosts").isEmpty()) {
      return "to no host";
    }
    List<String> places = new ArrayList<>();
    if (secret.containsKey("header")) {
      places.add(text(secret, "header"));
    }
    if (secret.containsKey("query")) {
      places.add("?" + text(secret, "query") + "=");
    }
    return places.isEmpty()
        ? "to its token endpoint"
        : "in " + String.join(", ", places) + " to" + listed(secret, "hosts");
  }

  private static String listed(Map<?, ?> item, String key) {
    return Json.list(item, key).stream().map(value -> " " + value).collect(Collectors.joining());
  }
}
