package dev.berm.toolchain;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.policy.FileView;
import dev.berm.settings.Key;
import dev.berm.settings.Layers;
import dev.berm.settings.Profiles;
import dev.berm.settings.Setting;
import dev.berm.sys.ExactFiles;
import dev.berm.sys.Stat;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * What the toolchains' profiles add to a run. It is no record, so that nothing prints its tokens.
 */
public final class Supplies {
  /** In a comment of each file that Berm puts into the private home. */
  static final String MARK = "Berm writes this file for each run with a profile.";

  final List<Setting> settings = new ArrayList<>();
  final Map<String, String> tokens = new HashMap<>();

  /** By their paths in the home. An empty text stands for a file that is no longer needed. */
  final Map<String, String> files = new TreeMap<>();

  final Set<String> warnings = new LinkedHashSet<>();

  /** Folders of the home in which any file of Berm's that is not among {@link #files} is stale. */
  final Set<String> swept = new HashSet<>();

  Supplies() {}

  /** With {@code sharesCaches}, the backend can put the host's caches under a layer. */
  public static Supplies of(Host host, Project project, Layers layers, boolean sharesCaches) {
    Supplies supplies = new Supplies();
    Set<String> seen = new HashSet<>();
    for (Setting profile : layers.all(Key.PROFILES)) {
      String name = profile.value();
      if (Profiles.TOOLCHAINS.contains(name) && seen.add(name)) {
        if (project.isHosted()) {
          throw profile.fault(
              "\""
                  + name
                  + "\" uses a user's caches and tokens, and a hosted sandbox has no user; list the registry in network.allow");
        }
        Provisions into = new Provisions(host, name, sharesCaches, supplies);
        try {
          Toolchain.named(name)
              .orElseThrow()
              .provide(
                  new Inquiry(host, FileView.writableGrants(host, project, layers), into::warn),
                  into);
        } catch (IOException e) {
          into.warn(
              BermException.reason(e)
                  + "; allow its registry with --allow-host, or find it with berm learn");
        } catch (IllegalArgumentException e) {
          throw new BermException("profile " + name + ": " + e.getMessage());
        }
      }
    }
    return supplies;
  }

  /** The layers with what was found, in place of any earlier findings. */
  public Layers addTo(Layers layers) {
    if (settings.isEmpty()) {
      return layers;
    }
    List<Setting> all = new ArrayList<>(settings);
    layers.settings().stream()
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
  public void furnish(FilePath home, Consumer<String> warn) {
    for (String folder : swept) {
      ExactFiles.listIfPossible(home.resolve(folder))
          .forEach(entry -> files.putIfAbsent(folder + "/" + entry.name(), ""));
    }
    for (Map.Entry<String, String> wanted : files.entrySet()) {
      FilePath file = home.resolve(wanted.getKey());
      String text = wanted.getValue();
      try {
        String before =
            Stat.is(file, Stat.Kind.FILE)
                ? OsText.decode(ExactFiles.read(file, 1 << 20).orElse(new byte[0]))
                : "";
        if (!text.isEmpty() && !text.equals(before)) {
          ExactFiles.replace(file, out -> out.write(OsText.encode(text)));
        } else if (text.isEmpty() && before.contains(MARK)) {
          ExactFiles.remove(file);
        }
      } catch (IOException e) {
        if (!text.isEmpty()) {
          warn.accept(
              "cannot write ~/"
                  + wanted.getKey()
                  + " inside: "
                  + BermException.reason(e)
                  + "; remove what is in its way there");
        }
      }
    }
  }
}
