package dev.berm.policy.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.FilePath;
import dev.berm.state.Json;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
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
          "hasCompletedOnboarding",
          "lastOnboardingVersion",
          "bypassPermissionsModeAccepted");
  private static final List<String> LOGIN_KEYS =
      List.of("oauthAccount", "primaryApiKey", "hasCompletedOnboarding", "lastOnboardingVersion");
  private static final String TRUSTED = "hasTrustDialogAccepted";

  private ClaudeState() {}

  /** All that goes in of the host's file: the account, and its trust in this one project. */
  static String account(String hostsFile, FilePath project) {
    return merge(hostsFile, Map.of(), project);
  }

  /** The sandbox's state, with the host's account. */
  static String merge(String hostsFile, Map<String, Object> sandboxes, FilePath project) {
    Map<String, Object> hosts = Json.readCommentedOrEmpty(hostsFile);
    Map<String, Object> merged = new LinkedHashMap<>(sandboxes);
    for (String key : ACCOUNT_KEYS) {
      Object value = hosts.get(key);
      if (value != null) {
        merged.put(key, value);
      }
    }
    if (Objects.equals(Json.map(hosts, "projects", project.toString()).get(TRUSTED), true)) {
      Map<Object, Object> all = new LinkedHashMap<>(Json.map(merged, "projects"));
      Map<Object, Object> own = new LinkedHashMap<>(Json.map(all, project.toString()));
      own.put(TRUSTED, true);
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
