package dev.berm.settings;

import dev.berm.host.Host;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/**
 * For agents that work with many providers of models: only those that the user has an account at
 * are allowed.
 */
final class Providers {
  static final String PROFILE = "providers";

  private Providers() {}

  static List<Setting> hosts(Host host, List<Setting> profiles, List<Setting> given) {
    List<Setting> keys = new ArrayList<>();
    Set<String> set = new HashSet<>();
    boolean opencode = false;
    List<Setting> all = new ArrayList<>(profiles);
    all.addAll(given);
    for (Setting setting : all) {
      if (setting.key() == Key.HOST_PORTS) {
        return List.of(); // how a local model is reached, whose user may want nothing to leave
      } else if (setting.key() == Key.SECRETS
          && setting.rule().source().startsWith("profile " + PROFILE + ":")) {
        keys.add(setting);
      } else if (setting.key() == Key.SECRETS || setting.key() == Key.SET) {
        set.add(setting.value().split("=", 2)[0]);
      }
      opencode |= setting.key() == Key.PROFILES && setting.value().equals("opencode");
    }
    Set<String> logins = opencode ? opencodesLogins(host) : Set.of();
    List<Setting> hosts = new ArrayList<>();
    for (Setting key : keys) {
      String provider = OsText.split(key.value(), '_').getFirst().toLowerCase(Locale.ROOT);
      if (host.variable(key.value()).isPresent()
          || set.contains(key.value())
          || logins.contains(provider)) {
        Setting first = key.required("hosts").getFirst();
        hosts.add(Setting.written(Key.ALLOW, first.value(), Layer.PROFILE, first.rule().source()));
      }
    }
    return hosts;
  }

  private static Set<String> opencodesLogins(Host host) {
    FilePath file = host.folderFrom("XDG_DATA_HOME", ".local/share").resolve("opencode/auth.json");
    try {
      return Json.readObject(OsText.encode(Host.textOf(file))).keySet();
    } catch (IOException e) {
      return Set.of();
    }
  }
}
