package dev.berm.settings;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.text.DataFile;
import dev.berm.text.Spelling;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The built-in profiles, which are policy files among Berm's resources. */
public final class Profiles {
  public static final List<String> NAMES = List.of("claude", "codex", "ollama");

  private Profiles() {}

  /** The setting that a command's name implies, if a profile has that name. */
  public static Optional<Setting> selectedBy(String command) {
    String name = command.substring(command.lastIndexOf('/') + 1);
    return NAMES.contains(name) ? Optional.of(Setting.flag(Key.PROFILES, name)) : Optional.empty();
  }

  /** The settings of every profile that the given settings name, each once. */
  static List<Setting> expand(List<Setting> settings) {
    List<Setting> expanded = new ArrayList<>();
    Set<String> seen = new HashSet<>();
    for (Setting setting : settings) {
      String name = setting.value();
      if (setting.key() == Key.PROFILES && seen.add(name)) {
        if (!NAMES.contains(name)) {
          throw setting.fault("unknown profile \"" + name + "\"; " + Spelling.suggest(name, NAMES));
        }
        String text = DataFile.text(Profiles.class, "profiles/" + name + ".toml").orElseThrow();
        expanded.addAll(PolicyFile.parse(text.getBytes(UTF_8), "profile " + name, Layer.PROFILE));
      }
    }
    return expanded;
  }
}
