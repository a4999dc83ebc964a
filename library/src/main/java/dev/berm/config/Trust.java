package dev.berm.config;

import dev.berm.core.os.FilePath;
import dev.berm.core.rules.Limit;
import dev.berm.core.rules.NetworkMode;
import dev.berm.core.rules.SettingSource;
import dev.berm.os.NoFollowDirs;
import dev.berm.state.Json;
import dev.berm.state.Project;
import dev.berm.state.StateFile;
import java.util.List;
import java.util.Map;

/** The user's approval of one exact content of a project's berm.toml. */
public final class Trust {
  /** The folder in a checkout's state for what the user has trusted in its linked work trees. */
  public static final String OF_WORK_TREES = "work-tree-trust.v1";

  private Trust() {}

  /** The settings that give the sandbox more than the layers below them do. */
  static List<Setting> widening(List<Setting> below, List<Setting> settings) {
    return settings.stream().filter(setting -> widens(below, setting)).toList();
  }

  /** Request rules restrict a host that has none, but widen it if another source has rules too. */
  static List<Setting> furtherRequests(List<Setting> all) {
    List<Setting> rules = all.stream().filter(setting -> setting.key() == PolicyKey.HTTP).toList();
    List<Setting> own =
        rules.stream().filter(setting -> setting.rule().layer() == SettingSource.PROJECT).toList();
    // A toolchain's profile gets its rules later, with each token that it finds. So does github.
    boolean toolchain = false;
    for (Setting setting : all) {
      toolchain |=
          setting.key() == PolicyKey.PROFILES
              && (Profiles.TOOLCHAINS.contains(setting.value())
                  || setting.value().equals(Profiles.GITHUB));
    }
    return toolchain || own.size() < rules.size() ? own : List.of();
  }

  private static boolean widens(List<Setting> below, Setting setting) {
    for (Limit.Kind kind : Limit.Kind.values()) {
      if (LimitSettings.key(kind) == setting.key()) {
        long wanted = LimitSettings.find(kind, List.of(setting)).orElseThrow().amount();
        return LimitSettings.find(kind, below).filter(limit -> wanted > limit.amount()).isPresent();
      }
    }
    if (setting.key() == PolicyKey.MODE) {
      NetworkMode before = NetworkMode.LISTED;
      for (Setting earlier : below) {
        before = earlier.key() == PolicyKey.MODE ? earlier.as(NetworkSettings::parseMode) : before;
      }
      return setting.as(NetworkSettings::parseMode).compareTo(before) > 0;
    }
    return setting.key().grants() && !(setting.key().isSwitch() && setting.value().equals("false"));
  }

  /** Each of a repository's work trees has one approved content, which holds in all of them. */
  static boolean covers(Project project, String digest) {
    if (isIn(record(project), digest) || isIn(record(project.shared()), digest)) {
      return true;
    }
    return NoFollowDirs.children(ofWorkTrees(project)).stream()
        .anyMatch(file -> isIn(file, digest));
  }

  private static boolean isIn(FilePath record, String digest) {
    return digest.equals(StateFile.read(record).get("sha256"));
  }

  public static void approve(Project project, String digest) {
    FilePath folder = project.policyFolder();
    Map<String, Object> fields = Json.object("project", folder, "sha256", digest);
    if (folder.equals(project.checkout())) {
      StateFile.write(record(project.shared()), fields);
    } else {
      StateFile.write(record(project), fields);
      StateFile.write(ofWorkTrees(project).child(StateFile.nameFor(folder)), fields);
    }
  }

  private static FilePath record(Project project) {
    return project.state().child("trust.json");
  }

  private static FilePath ofWorkTrees(Project project) {
    return project.shared().state().child(OF_WORK_TREES);
  }
}
