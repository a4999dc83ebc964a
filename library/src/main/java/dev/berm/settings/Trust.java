package dev.berm.settings;

import dev.berm.host.Project;
import dev.berm.host.StateFile;
import dev.berm.text.FilePath;
import dev.berm.text.Json;
import java.util.List;

/** The user's approval of one exact content of a project's berm.toml. */
public final class Trust {
  private Trust() {}

  /** The settings that give the sandbox more than the layers below them do. */
  static List<Setting> widening(List<Setting> below, List<Setting> settings) {
    return settings.stream().filter(setting -> widens(below, setting)).toList();
  }

  /** Request rules restrict a host that has none, but add to what any other layer's rules allow. */
  static List<Setting> furtherRequests(List<Setting> all) {
    List<Setting> rules = all.stream().filter(setting -> setting.key() == Key.HTTP).toList();
    List<Setting> own =
        rules.stream().filter(setting -> setting.rule().layer() == Layer.PROJECT).toList();
    // A toolchain's profile gets its rules later, with each token that it finds.
    boolean toolchain = false;
    for (Setting setting : all) {
      toolchain |= setting.key() == Key.PROFILES && Profiles.TOOLCHAINS.contains(setting.value());
    }
    return toolchain || own.size() < rules.size() ? own : List.of();
  }

  private static boolean widens(List<Setting> below, Setting setting) {
    if (Limit.KEYS.contains(setting.key())) {
      long wanted = Limit.of(setting).amount();
      return Limit.of(setting.key(), below).filter(limit -> wanted > limit.amount()).isPresent();
    }
    if (setting.key() == Key.MODE) {
      NetworkMode before = NetworkMode.LISTED;
      for (Setting earlier : below) {
        before = earlier.key() == Key.MODE ? earlier.as(NetworkMode::parse) : before;
      }
      return setting.as(NetworkMode::parse).compareTo(before) > 0;
    }
    return setting.key().grants() && !(setting.key().isSwitch() && setting.value().equals("false"));
  }

  static boolean covers(Project project, String digest) {
    return digest.equals(StateFile.read(record(project)).get("sha256"));
  }

  public static void approve(Project project, String digest) {
    StateFile.write(record(project), Json.object("project", project.root(), "sha256", digest));
  }

  private static FilePath record(Project project) {
    return project.state().child("trust.json");
  }
}
