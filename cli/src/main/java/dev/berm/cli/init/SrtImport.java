package dev.berm.cli.init;

import dev.berm.BermException;
import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.SettingSource;
import dev.berm.session.ResolvedPolicy;
import dev.berm.state.HostEnvironment;
import dev.berm.state.JsonFile;
import dev.berm.state.Project;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The settings of Anthropic's srt, or of Claude Code, as a policy, with a note for each difference.
 */
public final class SrtImport {
  private final HostEnvironment host;
  private final Project project;
  private final String name;
  private final List<Setting> settings = new ArrayList<>();
  private final Set<String> notes = new LinkedHashSet<>();

  /** By dotted name. What is still here in the end has no equivalent. */
  private final Map<String, Object> left = new LinkedHashMap<>();

  private final FilePath file;
  private boolean claudes;

  private SrtImport(HostEnvironment host, Project project, String name) {
    this.file = host.expand(name, host.folder());
    this.host = host;
    this.project = project;
    this.name = name;
  }

  public static SrtImport read(HostEnvironment host, Project project, String name) {
    SrtImport result = new SrtImport(host, project, name);
    byte[] content = MergedSettings.content(result.file, name).orElse(null);
    if (content == null) {
      throw new BermException(
          "--from " + name + ": no such file; srt's is usually ~/.srt-settings.json");
    }
    result.load(JsonFile.read(content, name));
    if (result.claudes) {
      new ClaudeSettings(result, host, project, result.file).convert();
    }
    SrtNetwork network = new SrtNetwork(result);
    network.hosts();
    network.variables();
    new SrtFiles(result, host, project.root()).convert();
    result.left.forEach((key, value) -> {
      if (value != null && !List.of(false, List.of(), Map.of()).contains(value)) {
        result.none(key, "it is left out");
      }
    });
    return result;
  }

  private void load(Map<?, ?> top) {
    // Claude Code keeps srt's settings under one key of its own.
    claudes = top.containsKey("sandbox") || top.containsKey("permissions");
    flatten(top);
    if (!claudes && left.keySet().stream().noneMatch(key -> key.contains("."))) {
      throw new BermException(
          name
              + " has no \"network\", \"filesystem\", \"sandbox\" or \"permissions\" settings; name srt's file, or Claude Code's");
    }
  }

  private void flatten(Map<?, ?> object) {
    object.forEach((key, value) -> {
      if (value instanceof Map<?, ?> inner && key.equals("sandbox")) {
        flatten(inner);
      } else if (value instanceof Map<?, ?> group
          && List.of("network", "filesystem", "credentials", "permissions")
              .contains(key.toString())) {
        group.forEach((word, item) -> left.put(key + "." + word, item));
      } else {
        left.put(key.toString(), value);
      }
    });
  }

  /** Whether it is one of the user's own files of settings, which no repository brings. */
  public boolean isUsersOwn() {
    FilePath real = ResolvedPath.real(file);
    return !real.within(project.root())
        && Stream.of(".srt-settings.json", ".claude/settings.json")
            .anyMatch(own -> ResolvedPath.real(host.home().resolve(own)).equals(real));
  }

  /** Adds to one of srt's lists before that is converted. */
  void add(String key, String value) {
    left.put(key, Stream.concat(takeList(key, String.class).stream(), Stream.of(value)).toList());
  }

  void put(String key, Object value) {
    left.put(key, value);
  }

  List<Setting> settings() {
    return settings;
  }

  List<String> notes() {
    return List.copyOf(notes);
  }

  Optional<Object> take(String key) {
    return Optional.ofNullable(left.remove(key));
  }

  <T> List<T> takeList(String key, Class<T> type) {
    if (!(take(key).orElse(List.of()) instanceof List<?> items)
        || !items.stream().allMatch(type::isInstance)) {
      String kind = type == String.class ? "strings" : "objects";
      throw new BermException(name + ": " + key + " must be a list of " + kind + "; correct it");
    }
    return items.stream().map(type::cast).toList();
  }

  void grant(PolicyKey key, String value, String origin) {
    grant(Setting.written(key, value, SettingSource.POLICY_FILE, name), origin);
  }

  /** A grant that Berm refuses is left out. */
  void grant(Setting setting, String origin) {
    problem(setting).ifPresentOrElse(problem -> none(origin, problem), () -> settings.add(setting));
  }

  /** A denial that Berm refuses stops the import. */
  void deny(PolicyKey key, String value, String origin) {
    Setting setting = Setting.written(key, value, SettingSource.POLICY_FILE, name);
    Optional<String> problem = problem(setting);
    if (problem.isPresent()) {
      throw new BermException(name + ": cannot import " + origin + ": " + problem.get());
    }
    settings.add(setting);
  }

  Optional<String> problem(Setting setting) {
    try {
      if (setting.key() != PolicyKey.SECRETS) { // whose value may not be there today
        ResolvedPolicy.of(host, project, MergedSettings.of(List.of(setting)));
      }
      return setting.value().contains("\0")
          ? Optional.of("it holds a NUL character; remove it")
          : Optional.empty();
    } catch (BermException e) {
      return Optional.of(e.getMessage().replace(name + ": " + setting.key().path() + ": ", ""));
    }
  }

  void stricter(String text) {
    notes.add("stricter: " + text);
  }

  void none(String what, String detail) {
    notes.add("no equivalent: " + what + ": " + detail);
  }
}
