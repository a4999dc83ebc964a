package dev.berm.policy.toolchain;

import dev.berm.BermException;
import dev.berm.config.MergedSettings;
import dev.berm.config.ParseCache;
import dev.berm.config.PolicyKey;
import dev.berm.config.Profiles;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.os.Diagnostics;
import dev.berm.os.NoFollowDirs;
import dev.berm.policy.files.FilePolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** What the toolchains' profiles add to a run. Not a record, so that toString shows no token. */
public final class ToolchainSettings {
  /** In a comment of each file that Berm puts into the private home. */
  static final String MARK = "Berm writes this file for each run with a profile.";

  final List<Setting> settings = new ArrayList<>();
  final Map<String, String> tokens = new HashMap<>();

  /** By their paths in the home. An empty text stands for a file that is no longer needed. */
  final Map<String, String> files = new TreeMap<>();

  final Set<String> warnings = new LinkedHashSet<>();

  /** Folders of the home from which Berm removes its own files that are not in {@link #files}. */
  final Set<String> prunedFolders = new HashSet<>();

  ToolchainSettings() {}

  /** {@code sharesCaches} means that the backend can mount the host's caches under an overlay. */
  public static ToolchainSettings of(
      HostEnvironment host, Project project, MergedSettings layers, boolean sharesCaches) {
    ToolchainSettings result = new ToolchainSettings();
    Set<String> seen = new HashSet<>();
    List<FilePath> writable = null;
    for (Setting profile : layers.all(PolicyKey.PROFILES)) {
      String name = profile.value();
      if (Profiles.TOOLCHAINS.contains(name) && seen.add(name)) {
        if (project.isHosted()) {
          throw profile.fault(
              "\"%s\" uses a user's caches and tokens, and a hosted sandbox has no user; list the registry in network.allow"
                  .formatted(name));
        }
        if (writable == null) {
          writable = FilePolicy.writableGrants(host, project, layers);
        }
        ToolchainSettingsBuilder into =
            new ToolchainSettingsBuilder(host, name, sharesCaches, result);
        try {
          provide(new HostConfigReader(host, writable, ParseCache.of(host), into::warn), into);
        } catch (IOException e) {
          into.warn(
              BermException.reason(e)
                  + "; allow its registry with --allow-host, or find it with berm learn");
        } catch (IllegalArgumentException e) {
          throw new BermException("profile " + name + ": " + e.getMessage());
        }
      }
    }
    return result;
  }

  /**
   * Turns one package manager's settings into rules and files. Only the user's and the system's are
   * read, never a project's. An IllegalArgumentException says what is wrong with them.
   */
  private static void provide(HostConfigReader user, ToolchainSettingsBuilder into)
      throws IOException {
    switch (into.profile()) {
      case "maven" -> new Maven(user, into, new HashMap<>()).provide();
      case "gradle" -> new Gradle(user, into).provide();
      case "npm" -> new Npm(user, into).provide();
      case "pnpm" -> new Pnpm(user, into).provide();
      case "pip" -> new Pip(user, into).provide();
      case "uv" -> new Uv(user, into).provide();
      case "cargo" -> new Cargo(user, into).provide();
      case "go" -> new Go(user, into).provide();
      default -> throw new IllegalStateException("no toolchain " + into.profile());
    }
  }

  /** The settings with the toolchains' additions, in place of any earlier additions. */
  public MergedSettings addTo(MergedSettings layers) {
    if (settings.isEmpty()) {
      return layers;
    }
    List<Setting> all = new ArrayList<>(settings);
    layers.all().stream()
        .filter(setting -> !setting.fields().containsKey(Setting.FOUND))
        .forEach(all::add);
    return layers.with(all);
  }

  public List<Setting> settings() {
    return List.copyOf(settings);
  }

  /** The values of the secrets among the settings. */
  public Map<String, String> tokens() {
    return Map.copyOf(tokens);
  }

  public List<String> warnings() {
    return List.copyOf(warnings);
  }

  /** Puts the tools' settings, which hold placeholders for tokens, into a private home. */
  public void writeConfigFiles(FilePath home, Diagnostics diagnostics) {
    for (String folder : prunedFolders) {
      NoFollowFiles.listIfPossible(home.resolve(folder))
          .forEach(entry -> files.putIfAbsent(folder + "/" + entry.name(), ""));
    }
    for (Map.Entry<String, String> wanted : files.entrySet()) {
      FilePath file = home.resolve(wanted.getKey());
      String text = wanted.getValue();
      try {
        String before =
            Stat.is(file, Stat.Kind.FILE)
                ? OsText.decode(NoFollowFiles.readOrEmpty(file, 1 << 20))
                : "";
        if (!text.isEmpty() && !text.equals(before)) {
          NoFollowFiles.replace(file, OsText.encode(text));
        } else if (text.isEmpty() && before.contains(MARK)) {
          NoFollowDirs.remove(file);
        }
      } catch (IOException e) {
        if (!text.isEmpty()) {
          diagnostics.report(
              "cannot write ~/%s inside: %s; remove what is in its way there"
                  .formatted(wanted.getKey(), BermException.reason(e)));
        }
      }
    }
  }
}
