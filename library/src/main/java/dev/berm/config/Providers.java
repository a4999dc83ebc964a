package dev.berm.config;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.rules.SettingSource;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * For agents that work with many providers of models: only those that the user has an account at
 * are allowed.
 */
public final class Providers {
  static final String PROFILE = "providers";

  private static final String COPILOT = "COPILOT_GITHUB_TOKEN";

  /** opencode's free models are there. */
  private static final String FREE = "OPENCODE_API_KEY";

  /** Where aider has keys, under the home. */
  public static final List<String> AIDERS_FILES =
      List.of(".aider.conf.yml", ".aider/oauth-keys.env");

  private Providers() {}

  /** The variable for the key of a provider, by opencode's name for that. */
  public static String variableOf(String provider) {
    return switch (provider) {
      case "google" -> "GOOGLE_GENERATIVE_AI_API_KEY";
      case "github-copilot" -> COPILOT;
      case "opencode-go" -> FREE;
      default -> provider.toUpperCase(Locale.ROOT).replaceAll("\\W", "_") + "_API_KEY";
    };
  }

  static List<Setting> hosts(HostEnvironment host, List<Setting> profiles, List<Setting> given) {
    List<Setting> keys = new ArrayList<>();
    Set<String> set = new HashSet<>();
    Set<String> named = new HashSet<>();
    List<Setting> all = new ArrayList<>(profiles);
    all.addAll(given);
    for (Setting setting : all) {
      if (setting.key() == PolicyKey.HOST_PORTS) {
        return List.of(); // how a local model is reached, whose user may want nothing to leave
      } else if (setting.key() == PolicyKey.SECRETS
          && setting.rule().source().startsWith("profile " + PROFILE + ":")) {
        keys.add(setting);
      } else if (setting.key() == PolicyKey.SECRETS || setting.key() == PolicyKey.SET) {
        set.add(setting.value().split("=", 2)[0]);
      }
      if (setting.key() == PolicyKey.PROFILES) {
        named.add(setting.value());
      }
    }
    List<String> allowed = new ArrayList<>();
    if (named.contains("opencode")) {
      addOpencodes(host, set, allowed);
    }
    String aiders = named.contains("aider") ? aidersKeys(host) : "";
    List<Setting> used = new ArrayList<>();
    for (Setting key : keys) {
      if (host.variable(key.value()).isPresent()
          || set.contains(key.value())
          || aiders.contains(key.value())) {
        used.add(key);
      }
    }
    if (used.isEmpty() && allowed.isEmpty() && named.contains("opencode")) {
      keys.stream().filter(key -> key.value().equals(FREE)).forEach(used::add);
    }
    Set<String> seen = new HashSet<>();
    List<Setting> hosts = new ArrayList<>();
    for (Setting key : used) {
      Setting first = key.required("hosts").getFirst();
      hosts.add(
          Setting.written(
              PolicyKey.ALLOW, first.value(), SettingSource.PROFILE, first.rule().source()));
    }
    allowed.forEach(name ->
        hosts.add(
            Setting.written(PolicyKey.ALLOW, name, SettingSource.PROFILE, "profile opencode")));
    return hosts.stream().filter(one -> seen.add(one.value())).toList();
  }

  private static String aidersKeys(HostEnvironment host) {
    return AIDERS_FILES.stream()
        .flatMap(name -> OsText.ofFile(host.home().resolve(name)).lines())
        .filter(line -> !line.strip().startsWith("#"))
        .map(line -> line.toUpperCase(Locale.ROOT).replace('-', '_').replace("=", "_API_KEY"))
        .collect(Collectors.joining("\n"));
  }

  /** Adds the variables that stand for its logins, and the hosts of a login to ChatGPT. */
  private static void addOpencodes(
      HostEnvironment host, Set<String> variables, List<String> hosts) {
    FilePath logins =
        host.folderFrom("XDG_DATA_HOME", ".local/share").resolve("opencode/auth.json");
    Json.readCommentedOrEmpty(OsText.ofFile(logins))
        .forEach((provider, login) -> {
          if (provider.equals("openai")
              && login instanceof Map<?, ?> fields
              && "oauth".equals(fields.get("type"))) {
            hosts.addAll(List.of("chatgpt.com", "auth.openai.com"));
          } else {
            variables.add(variableOf(provider));
          }
        });
    for (Map<?, ?> providers : opencodesProviders(host)) {
      for (Object provider : providers.keySet()) {
        if (Json.map(providers, provider.toString(), "options").containsKey("apiKey")) {
          variables.add(variableOf(provider.toString()));
        }
      }
    }
  }

  /** The object "provider" of each of opencode's settings files. The first overrides the second. */
  public static List<Map<?, ?>> opencodesProviders(HostEnvironment host) {
    FilePath folder = host.folderFrom("XDG_CONFIG_HOME", ".config").child("opencode");
    List<Map<?, ?>> found = new ArrayList<>();
    for (String name : List.of("opencode.jsonc", "opencode.json")) {
      found.add(Json.map(Json.readCommentedOrEmpty(OsText.ofFile(folder.child(name))), "provider"));
    }
    return found;
  }
}
