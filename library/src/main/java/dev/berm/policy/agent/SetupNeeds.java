package dev.berm.policy.agent;

import dev.berm.config.Profiles;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.RuleDecision;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.setup.SetupFinding;
import dev.berm.policy.setup.SetupLayout;
import dev.berm.state.HostEnvironment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What the user's set-up needs beyond files, and which of that this run lacks. */
public final class SetupNeeds {
  /** The sandbox has its own, or the agent sets them. */
  private static final List<String> OWN_VARIABLES =
      List.of("HOME", "PWD", "OLDPWD", "TMPDIR", "SHLVL", "XDG_", "CLAUDE_", "CODEX_", "GEMINI_");

  private SetupNeeds() {}

  /** The variables without which a command would not find its script. They hold only a path. */
  public static Map<String, String> variables(EffectivePolicy policy) {
    Map<String, String> variables = new HashMap<>(policy.files().setup().variables());
    variables.keySet().removeAll(policy.variables().keySet());
    if (!variables.isEmpty()) {
      variables.keySet().removeIf(SetupNeeds::isOwn);
    }
    return variables;
  }

  private static boolean isOwn(String variable) {
    return OWN_VARIABLES.stream()
        .anyMatch(own -> own.endsWith("_") ? variable.startsWith(own) : variable.equals(own));
  }

  /** A line for each thing that cannot come along. */
  public static List<String> unmet(
      HostEnvironment host, EffectivePolicy policy, List<AgentFolder> folders, boolean hasMounts) {
    Map<String, String> lines = new LinkedHashMap<>();
    for (SetupFinding need : policy.files().setup().needs()) {
      Optional<String> lack =
          switch (need.kind()) {
            case ADDRESS -> lackOfHost(policy, need.value());
            case VARIABLE -> lackOfVariable(host, policy, need.value());
            default -> lackOfRegistry(policy, need.value());
          };
      lack.ifPresent(
          text -> lines.putIfAbsent(text, host.abbreviate(need.source()) + " needs " + text));
    }
    List<String> all = new ArrayList<>(lines.values());
    for (FilePath file : policy.files().setup().secretFiles()) {
      if (!policy.files().rules().mayRead(file).allowed()) {
        String grant = "--read " + TerminalEscaper.shellWord(file.toString());
        all.add(host.abbreviate(file) + " holds secrets, and is hidden; to show it: " + grant);
      }
    }
    for (FilePath file : hasMounts ? List.<FilePath>of() : policy.files().setup().withKeys()) {
      all.add(
          host.abbreviate(file)
              + " holds a key, and this backend cannot show a copy without it; put the key in a variable, and that in [[secrets]]");
    }
    for (AgentFolder folder : folders) {
      List<String> staying = staying(folder);
      if (!staying.isEmpty()) {
        all.add("not carried in: " + String.join("; ", staying));
      }
    }
    return all;
  }

  private static Optional<String> lackOfHost(EffectivePolicy policy, String address) {
    Endpoint to = Endpoint.parse(address);
    RuleDecision decision = policy.network().mayConnect(to);
    if (decision.allowed() || policy.network().mayAsk(to)) {
      return Optional.empty();
    }
    return decision.remedy().map(remedy -> address + "; allow it with " + remedy.brief());
  }

  private static Optional<String> lackOfVariable(
      HostEnvironment host, EffectivePolicy policy, String name) {
    if (host.variable(name).isEmpty()
        || isOwn(name)
        || policy.variables().containsKey(name)
        || policy.files().setup().variables().containsKey(name)
        || policy.secrets().stream().anyMatch(secret -> secret.variable().equals(name))) {
      return Optional.empty();
    }
    return Optional.of(
        "$%1$s, which stays outside; for a key, add [[secrets]] with env = \"%1$s\" and its hosts, and otherwise --env %1$s"
            .formatted(name));
  }

  /** Only a program that fetches a package in order to run it needs a registry. */
  private static Optional<String> lackOfRegistry(EffectivePolicy policy, String program) {
    return Profiles.toolchainOf(program)
        .filter(profile -> program.endsWith("x") && !policy.profiles().contains(profile))
        .map(profile -> program + " to fetch a package; allow that with --profile " + profile);
  }

  private static List<String> staying(AgentFolder folder) {
    List<String> found = new ArrayList<>();
    for (DataFile.Row row : folder.agent().setup().rows(SetupLayout.Part.STAYS)) {
      if (!SetupLayout.matches(folder.outside(), row.word(1)).isEmpty()) {
        found.add(row.comment());
      }
    }
    if (folder.agent().isClaude()) {
      FilePath file =
          ResolvedPath.real(folder.outside().child(folder.agent().login().orElseThrow()));
      String logins = OsText.decode(AgentLayout.read(file));
      if (logins.contains("\"serverUrl\"")) {
        found.add("Claude Code's logins to MCP servers");
      }
      if (logins.contains("\"pluginSecrets\"")) {
        found.add("the secrets that you gave to Claude Code's plugins");
      }
    }
    return found;
  }
}
