package dev.berm.policy.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.FilePath;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Claude Code's state file, which mixes the account with every project's history and servers. */
final class ClaudeState {
  static final String FILE_NAME = ".claude.json";

  private static final List<String> ACCOUNT_KEYS =
      List.of(
          "oauthAccount",
          "primaryApiKey",
          "customApiKeyResponses",
          "userID",
          "theme",
          "editorMode",
          "verbose",
          "autoCompactEnabled",
          "preferredNotifChannel",
          "diffTool",
          "respectGitignore",
          "hasCompletedOnboarding",
          "lastOnboardingVersion",
          "bypassPermissionsModeAccepted");
  private static final List<String> LOGIN_KEYS =
      List.of("oauthAccount", "primaryApiKey", "hasCompletedOnboarding", "lastOnboardingVersion");
  private static final String SERVERS = "mcpServers";

  /** Of a project's entry: its servers, and the user's answers. */
  private static final List<String> PROJECT_KEYS =
      List.of(
          SERVERS,
          "enabledMcpjsonServers",
          "disabledMcpjsonServers",
          "enabledMcpServers",
          "disabledMcpServers",
          "allowedTools",
          "hasTrustDialogAccepted",
          "hasClaudeMdExternalIncludesApproved",
          "hasClaudeMdExternalIncludesWarningShown");

  private ClaudeState() {}

  /** All that goes in of the host's file: the account, the servers and this one project. */
  static String usersPart(String hostsFile, FilePath project) {
    return merge(hostsFile, Map.of(), project);
  }

  /** The sandbox's state, with the user's part of the host's. */
  static String merge(String hostsFile, Map<String, Object> sandboxes, FilePath project) {
    Map<String, Object> hosts =
        Json.readCommentedOrEmpty(hostsFile, "projects", project.toString());
    Map<String, Object> merged = new LinkedHashMap<>(sandboxes);
    for (String key : ACCOUNT_KEYS) {
      Object value = hosts.get(key);
      if (value != null) {
        merged.put(key, value);
      }
    }
    if (hosts.get(SERVERS) instanceof Map<?, ?> servers) {
      merged.put(SERVERS, servers);
    }
    Map<Object, Object> entry =
        new LinkedHashMap<>(Json.map(hosts, "projects", project.toString()));
    entry.keySet().retainAll(PROJECT_KEYS);
    entry.values().removeIf(value -> value.equals(false)); // a yes that was given inside stands
    if (!entry.isEmpty()) {
      Map<Object, Object> all = new LinkedHashMap<>(Json.map(merged, "projects"));
      Map<Object, Object> own = new LinkedHashMap<>(Json.map(all, project.toString()));
      own.putAll(entry);
      all.put(project.toString(), own);
      merged.put("projects", all);
    }
    return Json.write(merged);
  }

  /** The shared state with the login from a reviewed run's, unless it has that already. */
  static Optional<byte[]> withLogin(byte[] runsFile, byte[] sharedFile) {
    try {
      Map<String, Object> runs = new LinkedHashMap<>(Json.readObject(runsFile));
      runs.keySet().retainAll(LOGIN_KEYS);
      Map<String, Object> shared = sharedFile.length == 0 ? Map.of() : Json.readObject(sharedFile);
      Map<String, Object> merged = new LinkedHashMap<>(shared);
      merged.putAll(runs);
      return merged.equals(shared)
          ? Optional.empty()
          : Optional.of(Json.write(merged).getBytes(UTF_8));
    } catch (IOException e) {
      return Optional.empty(); // the run wrote none, or another is in the middle of writing
    }
  }
}
