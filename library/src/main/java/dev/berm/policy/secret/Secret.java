package dev.berm.policy.secret;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Quantity;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.RuleDecision;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.os.Sha256;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A value that the sandbox may use but not know. This is the rule; it does not hold the value.
 *
 * @param variable its name, which is no variable's if the value is in an agent's file
 * @param headers where the placeholder is swapped, besides any query parameter
 * @param file where the value is, if not in the variable or the output of the command
 */
public record Secret(
    String variable,
    List<HostPattern> hosts,
    List<String> headers,
    Optional<String> query,
    Optional<FilePath> file,
    List<String> command,
    Setting table) {

  public static final String PLACEHOLDER_START = "berm-placeholder-";

  /** A shorter key is a dummy for a local server, and scrubbing it would garble replies. */
  public static final int SHORTEST_KEY = 8;

  private static final String BEDROCK_KEY = "AWS_BEARER_TOKEN_BEDROCK";

  private static final Set<String> FRAMING =
      Set.of("host", "content-length", "transfer-encoding", "connection", "upgrade");

  /** A profile's secret applies only if the user has that key. */
  public static List<Secret> of(HostEnvironment host, Project project, MergedSettings settings) {
    List<Secret> secrets = new ArrayList<>();
    for (Setting table : settings.all(PolicyKey.SECRETS)) {
      if (table.rule().layer() != SettingSource.PROFILE
          || table.fields().containsKey(Setting.FOUND)
          || (isOn(table, "aws")
              ? variableValue(host, settings, BEDROCK_KEY).isEmpty()
              : variableValue(host, settings, table.value()).orElse("").length() >= SHORTEST_KEY)) {
        secrets.add(read(host, project, settings, table));
      }
    }
    return List.copyOf(secrets);
  }

  /** The entry as it would apply, whether or not the user has its value. */
  public static Secret read(
      HostEnvironment host, Project project, MergedSettings settings, Setting table) {
    List<HostPattern> hosts = new ArrayList<>();
    for (Setting item : table.required("hosts")) {
      if (table.rule().layer() == SettingSource.PROFILE
          && "$~".indexOf(item.value().charAt(0)) >= 0) {
        hosts.addAll(BaseUrls.in(item.value(), table.value(), host, settings));
      } else {
        hosts.add(item.as(HostPattern::parse));
      }
    }
    Optional<FilePath> file =
        field(table, "file").map(item -> host.expand(item.value(), project.root()));
    List<String> command = table.optional("command").stream().map(Setting::value).toList();
    if (file.isPresent() && !command.isEmpty()) {
      throw table.fault("a secret has one source; remove either file or command");
    }
    Optional<String> query = field(table, "query").map(item -> item.as(Secret::plainWord));
    field(table, "prefix").ifPresent(item -> item.as(Secret::plainWord));
    Secret secret =
        new Secret(
            table.required("env").getFirst().as(name -> Setting.variableName(name, false)),
            List.copyOf(hosts),
            field(table, "header")
                .map(item -> List.of(item.as(Secret::headerName)))
                .orElse(query.isPresent() ? List.of() : List.of("Authorization")),
            query,
            file,
            command,
            table);
    if (secret.refreshMillis().isPresent() && command.isEmpty() && !secret.isAws()) {
      throw table.fault("only a command is run again; remove refresh, or add command");
    }
    if (secret.isAws()
        && (!secret.variable().equals("AWS_ACCESS_KEY_ID")
            || Stream.of("header", "query", "prefix").anyMatch(table.fields()::containsKey))) {
      throw table.fault(
          "with aws = true, write env = \"AWS_ACCESS_KEY_ID\", and no header, query or prefix");
    }
    return secret;
  }

  /** For a value that Berm has found in an agent's file, or keeps for an agent. */
  public static Secret stored(
      String name,
      String origin,
      List<HostPattern> hosts,
      List<String> headers,
      Optional<String> query,
      RuleSource rule) {
    // By their text, since linking the records' hashCode and equals takes 13 ms.
    Map<String, HostPattern> distinct = new LinkedHashMap<>();
    for (HostPattern host : hosts) {
      distinct.putIfAbsent(host.toString(), host);
    }
    Setting found = new Setting(PolicyKey.SECRETS, origin, rule);
    return new Secret(
        name,
        List.copyOf(distinct.values()),
        headers.stream().distinct().toList(),
        query,
        Optional.empty(),
        List.of(),
        new Setting(PolicyKey.SECRETS, name, rule, Map.of(Setting.FOUND, List.of(found))));
  }

  /** This secret, allowed to travel unencrypted. */
  public Secret overPlainHttp() {
    Map<String, List<Setting>> fields = new HashMap<>(table.fields());
    fields.put("plain_http", List.of(new Setting(PolicyKey.SECRETS, "true", table.rule())));
    Setting changed = new Setting(table.key(), table.value(), table.rule(), fields);
    return new Secret(variable, hosts, headers, query, file, command, changed);
  }

  private static Optional<Setting> field(Setting table, String name) {
    return table.optional(name).stream().findFirst();
  }

  private static boolean isOn(Setting table, String name) {
    return field(table, name).filter(item -> item.value().equals("true")).isPresent();
  }

  public boolean plainHttp() {
    return isOn(table, "plain_http");
  }

  /** Whether the value is a set of AWS keys, with which the gateway signs. */
  public boolean isAws() {
    return isOn(table, "aws");
  }

  /** Whether requests to its hosts may carry credentials that Berm does not hold. */
  public boolean admitsOthers() {
    return isOn(table, "other_credentials");
  }

  /** What the user wants the placeholder to start with. */
  public Optional<String> prefix() {
    return field(table, "prefix").map(Setting::value);
  }

  /** How long the output of the command is used. */
  public Optional<Long> refreshMillis() {
    return field(table, "refresh").map(item -> item.as(Quantity::millis));
  }

  private static String plainWord(String text) {
    if (!text.matches("[\\w.-]{1,40}")) {
      throw new IllegalArgumentException(
          "write up to 40 letters, digits, dots, hyphens and underscores");
    }
    return text;
  }

  private static String headerName(String text) {
    if (!text.matches("[A-Za-z0-9_-]+") || FRAMING.contains(text.toLowerCase(Locale.ROOT))) {
      throw new IllegalArgumentException(
          "this header cannot carry a secret; write a name alone, like X-Api-Key");
    }
    return text;
  }

  /** A variable's value as the policy sets it, or else as Berm's environment has it. */
  public static Optional<String> variableValue(
      HostEnvironment host, MergedSettings settings, String name) {
    return Optional.ofNullable(settings.variables().get(name)).or(() -> host.variable(name));
  }

  /**
   * It depends on the name alone, so it is the same in every run and tells nothing of the value.
   */
  public String placeholder() {
    return placeholderOf(variable);
  }

  public static String placeholderOf(String variable) {
    return PLACEHOLDER_START + Sha256.hex(variable.getBytes(UTF_8)).substring(0, 32);
  }

  public boolean isFor(Endpoint to) {
    return hosts.stream().anyMatch(host -> host.speaksHttpAt(to));
  }

  /** Whether the value may travel on a connection to one of its hosts. */
  public RuleDecision maySend(Endpoint to, boolean encrypted) {
    RuleSource rule = table.rule();
    return encrypted || plainHttp() || to.host().isLocal()
        ? RuleDecision.allow(rule)
        : RuleDecision.deny(
            new RuleSource(
                variable
                    + " is sent by HTTPS only, unless its [[secrets]] entry has plain_http = true",
                rule.layer(),
                rule.source()));
  }

  /** Where the value comes from. A command's arguments are left out: they may be secret too. */
  public String origin() {
    if (!table.optional(Setting.FOUND).isEmpty()) {
      return table.optional(Setting.FOUND).getFirst().value();
    }
    if (file.isPresent()) {
      return "the file " + file.get();
    }
    if (!command.isEmpty()) {
      return "the command " + command.getFirst();
    }
    return isAws() ? "your AWS settings" : "Berm's environment";
  }
}
