package dev.berm.starter;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.run.Setup;
import dev.berm.settings.Key;
import dev.berm.settings.Layer;
import dev.berm.settings.Layers;
import dev.berm.settings.SavedText;
import dev.berm.settings.Setting;
import dev.berm.text.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The settings of Anthropic's srt as a policy, with a note for each difference. */
public final class SrtImport {
  private final Host host;
  private final Project project;
  private final String name;
  private final List<Setting> settings = new ArrayList<>();
  private final Set<String> notes = new LinkedHashSet<>();

  /** By dotted name. What is still here in the end has no equivalent. */
  private final Map<String, Object> left = new LinkedHashMap<>();

  private SrtImport(Host host, Project project, String name) {
    this.host = host;
    this.project = project;
    this.name = name;
  }

  public static SrtImport read(Host host, Project project, String name) {
    byte[] content =
        Layers.content(host.expand(name, host.folder()), name)
            .orElseThrow(() ->
                new BermException(
                    "--from " + name + ": no such file; srt's is usually ~/.srt-settings.json"));
    SrtImport result = new SrtImport(host, project, name);
    result.load(SavedText.decode(content, name));
    SrtNetwork network = new SrtNetwork(result);
    network.hosts();
    network.variables();
    new SrtFiles(result, host, project).convert();
    result.left.forEach((key, value) -> {
      if (!List.of(false, List.of(), Map.of()).contains(value)) {
        result.none(key, "it is left out");
      }
    });
    return result;
  }

  private void load(String text) {
    Map<?, ?> top;
    try {
      top = Json.readCommented(text.getBytes(UTF_8));
    } catch (IOException e) {
      throw new BermException(
          name
              + " is not JSON: "
              + (text.matches("(?s).*[\u201c\u201d].*")
                  ? "it has curly quotes"
                  : BermException.reason(e)
                      .replaceFirst("(?s)\\s*\\n.*line: (\\d+).*", ", on line $1"))
              + "; correct it");
    }
    // Claude Code keeps the same settings under one key of its own.
    (top.get("sandbox") instanceof Map<?, ?> inner ? inner : top)
        .forEach((key, value) -> {
          if (value instanceof Map<?, ?> group
              && List.of("network", "filesystem", "credentials").contains(key.toString())) {
            group.forEach((word, item) -> left.put(key + "." + word, item));
          } else {
            left.put(key.toString(), value);
          }
        });
    if (left.keySet().stream().noneMatch(key -> key.contains("."))) {
      throw new BermException(
          name + " has no \"network\" or \"filesystem\" settings; name srt's file");
    }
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
      throw new BermException(
          name
              + ": "
              + key
              + " must be a list of "
              + (type == String.class ? "strings" : "objects")
              + "; correct it");
    }
    return items.stream().map(type::cast).toList();
  }

  void grant(Key key, String value, String origin) {
    Setting setting = Setting.written(key, value, Layer.POLICY_FILE, name);
    grant(setting, origin);
  }

  /** A grant that Berm refuses is left out. */
  void grant(Setting setting, String origin) {
    problem(setting).ifPresentOrElse(problem -> none(origin, problem), () -> settings.add(setting));
  }

  /** A denial that Berm refuses stops the import. */
  void deny(Key key, String value, String origin) {
    Setting setting = Setting.written(key, value, Layer.POLICY_FILE, name);
    problem(setting)
        .ifPresent(problem -> {
          throw new BermException(name + ": cannot import " + origin + ": " + problem);
        });
    settings.add(setting);
  }

  private Optional<String> problem(Setting setting) {
    try {
      if (setting.key() != Key.SECRETS) { // whose value may not be there today
        Setup.of(host, project, Layers.of(List.of(setting)));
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
