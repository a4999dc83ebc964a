package dev.berm.server;

import dev.berm.config.LimitSettings;
import dev.berm.config.MergedSettings;
import dev.berm.config.OptionWord;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.Limit;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * All that decides one sandbox's policy. It is plain data, so that a pod can be sent it.
 *
 * @param file the template's content, in base64
 * @param request the body with which the client asked for the sandbox
 */
public record SandboxPolicyInputs(
    String template, String file, List<String> options, JsonBody request, Quota quota) {
  private static final List<PolicyKey> NEED_A_USER =
      List.of(
          PolicyKey.REVIEW,
          PolicyKey.DIRECT,
          PolicyKey.UNIX_SOCKETS,
          PolicyKey.SSH_AGENT,
          PolicyKey.GPG_AGENT,
          PolicyKey.PUSH,
          PolicyKey.CACHE,
          PolicyKey.CONTAINERS);

  public SandboxPolicyInputs {
    request.requireOnly(
        "templateID",
        "metadata",
        "envVars",
        "timeout",
        "allow_internet_access",
        "network",
        "autoPause",
        "autoPauseMemory",
        "autoResume",
        "secure");
    request.object("network").requireOnly("allowOut", "denyOut", "allowPublicTraffic");
  }

  public static SandboxPolicyInputs of(JsonBody sent) {
    return new SandboxPolicyInputs(
        sent.required("template"),
        sent.text("file").orElse(""),
        sent.texts("options"),
        sent.object("request"),
        new Quota(sent.table("quota")));
  }

  public Map<String, Object> toJson() {
    return Json.object(
        "template", template,
        "file", file,
        "options", options,
        "request", request.members(),
        "quota", quota.given());
  }

  /** The template's settings and the server's options. */
  private MergedSettings written() {
    List<Setting> settings =
        new ArrayList<>(MergedSettings.parse(Base64.getDecoder().decode(file), template + ".toml"));
    options.forEach(option -> settings.add(Setting.option(OptionWord.parse(option))));
    for (Setting setting : settings) {
      if (NEED_A_USER.contains(setting.key()) && !setting.value().equals("false")) {
        throw setting.fault(
            "a hosted sandbox has no project and no user on this machine; remove this");
      }
    }
    return MergedSettings.of(settings);
  }

  /** The template, narrowed by the request and by the key's quota. */
  public MergedSettings settings() {
    List<Setting> settings = new ArrayList<>(network().apply(written()));
    settings.removeIf(setting -> setting.key() == PolicyKey.PUBLISH); // see publicPorts
    cap(settings, Limit.Kind.MEMORY, Quota.MEMORY);
    cap(settings, Limit.Kind.TIMEOUT, Quota.LIFETIME);
    return new MergedSettings(List.copyOf(settings), List.of(), List.of(), Optional.empty());
  }

  /** A copy that asks only for those of the request's hosts which the template allows. */
  SandboxPolicyInputs withinTemplate() {
    JsonBody network = request.object("network");
    List<String> wanted = network.texts("allowOut");
    List<String> kept = wanted.stream().filter(this::templateAllows).toList();
    if (kept.equals(wanted)) {
      return this;
    }
    // An empty list of allowed hosts would open all that the template allows.
    List<String> denied = new ArrayList<>(network.texts("denyOut"));
    denied.add("0.0.0.0/0");
    Map<?, ?> narrowed = network.with("allowOut", kept).with("denyOut", denied).members();
    return new SandboxPolicyInputs(
        template, file, options, request.with("network", narrowed), quota);
  }

  private boolean templateAllows(String host) {
    try {
      new NetworkRestriction(false, List.of(host), List.of()).apply(written());
      return true;
    } catch (HttpError e) {
      return false;
    }
  }

  private void cap(List<Setting> settings, Limit.Kind kind, String name) {
    PolicyKey key = LimitSettings.key(kind);
    long most = quota.amount(name);
    if (most > 0
        && LimitSettings.find(kind, settings).filter(limit -> limit.amount() <= most).isEmpty()) {
      String text = "a " + name + " quota of " + quota.written(name);
      RuleSource rule = new RuleSource(text, SettingSource.POLICY_FILE, Quota.flag(name));
      settings.add(new Setting(key, quota.written(name), rule));
    }
  }

  /** The ports that anyone who knows the sandbox's id may reach. */
  List<String> publicPorts() {
    return wantsPublicTraffic().orElse(true)
        ? written().all(PolicyKey.PUBLISH).stream()
            .map(port -> port.as(Endpoint::port).toString())
            .toList()
        : List.of();
  }

  NetworkRestriction network() {
    return NetworkRestriction.of(request);
  }

  /** A copy with other network options. Throws if they would open what the present ones close. */
  SandboxPolicyInputs narrowed(NetworkRestriction wanted) {
    wanted.requireWithin(network());
    return new SandboxPolicyInputs(template, file, options, wanted.writtenInto(request), quota);
  }

  /** Whether the client is {@code --backend e2b}, which brings a gateway of its own. */
  boolean isForGuest() {
    return network().offline() && "guest".equals(request.table("metadata").get("berm"));
  }

  public Optional<Boolean> wantsPublicTraffic() {
    return request.object("network").bool("allowPublicTraffic");
  }

  /**
   * The client's variables and E2B's. They are set on each command, so the policy cannot depend on
   * them.
   */
  Map<String, String> variables(String id) {
    Map<String, String> variables = new TreeMap<>(request.table("envVars"));
    variables.putAll(
        Map.of("E2B_SANDBOX", "true", "E2B_SANDBOX_ID", id, "E2B_TEMPLATE_ID", template));
    return variables;
  }
}
