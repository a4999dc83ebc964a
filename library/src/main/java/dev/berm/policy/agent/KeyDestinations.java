package dev.berm.policy.agent;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Providers;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.policy.secret.BaseUrls;
import dev.berm.policy.secret.Placeholder;
import dev.berm.policy.secret.Secret;
import dev.berm.policy.secret.StoredKeys;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Decides where a key that Berm has found in an agent's file may go. */
record KeyDestinations(HostEnvironment host, Project project, MergedSettings settings) {
  /** Clients differ in which of these they use for one service. */
  private static final List<String> USUAL_HEADERS =
      List.of("Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key", "Private-Token");

  /** The [[secrets]] entries for a variable, whether or not it is set. */
  List<Secret> entriesFor(String variable) {
    return settings.all(PolicyKey.SECRETS).stream()
        .filter(table -> table.value().equals(variable))
        .map(table -> Secret.read(host, project, settings, table))
        .toList();
  }

  List<HostPattern> hostsOf(String variable) {
    return entriesFor(variable).stream().flatMap(entry -> entry.hosts().stream()).toList();
  }

  RuleSource ruleOf(String profile) {
    return new RuleSource(
        "an agent's keys stay outside", SettingSource.PROFILE, "profile " + profile);
  }

  /** The variable that would hold the same key. Its [[secrets]] entry names the key's hosts. */
  static String variableOf(StoredKeys.Found key) {
    List<String> path = key.path;
    if (path.isEmpty()) {
      return "";
    }
    if (path.getFirst().matches("copilot_?[tT]okens|authTokens")) {
      return "COPILOT_GITHUB_TOKEN";
    }
    if (path.equals(List.of("primaryApiKey"))) {
      return "ANTHROPIC_API_KEY";
    }
    if (path.size() == 1 && path.getFirst().matches("[a-z]+") && key.name.contains(".yml")) {
      return Providers.variableOf(path.getFirst()); // aider's PROVIDER=KEY
    }
    return providerOf(path)
        .map(Providers::variableOf)
        .orElse(path.getLast().toUpperCase(Locale.ROOT).replaceAll("\\W", "_"));
  }

  /** In opencode's files. */
  static Optional<String> providerOf(List<String> path) {
    if (path.size() == 2 && path.getLast().matches("key|access|refresh")) {
      return Optional.of(path.getFirst());
    }
    return path.size() == 4 && path.getFirst().equals("provider") && path.getLast().equals("apiKey")
        ? Optional.of(path.get(1))
        : Optional.empty();
  }

  /** The address is the one that the agent's settings give for the key, if they give any. */
  Secret secretFor(StoredKeys.Found key, Optional<String> address, String profile) {
    List<Secret> entries = entriesFor(variableOf(key));
    List<HostPattern> hosts = new ArrayList<>(address.flatMap(BaseUrls::hostOf).stream().toList());
    List<String> headers = new ArrayList<>(USUAL_HEADERS);
    Optional<String> query = Optional.empty();
    for (Secret entry : entries) {
      hosts.addAll(entry.hosts());
      headers.addAll(entry.headers());
      query = query.or(entry::query);
    }
    if (hosts.isEmpty() && !key.path.isEmpty()) {
      Placeholder.issuerHosts(key.value).forEach(issuer -> hosts.add(HostPattern.parse(issuer)));
    }
    String name = key.word;
    String inQuery = "(?s).*[?&]" + Pattern.quote(name) + "=.*";
    Predicate<String> isHeaders = step -> step.toLowerCase(Locale.ROOT).endsWith("headers");
    if (key.path.contains("query_params") || address.orElse("").matches(inQuery)) {
      query = Optional.of(name);
    } else if (key.path.stream().anyMatch(isHeaders)
        && headers.stream().noneMatch(name::equalsIgnoreCase)) {
      headers.add(isHeaders.test(key.path.getLast()) ? name : key.path.getLast());
    }
    Secret secret = Secret.stored(key.name, "that file", hosts, headers, query, ruleOf(profile));
    // Outside, the agent would send it unencrypted too.
    boolean plain = address.orElse("").regionMatches(true, 0, "http:", 0, 5) && hosts.size() == 1;
    return plain || entries.stream().anyMatch(Secret::plainHttp) ? secret.overPlainHttp() : secret;
  }
}
