package dev.berm.config;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.core.os.OsText;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.RuleSource;
import dev.berm.core.rules.SettingSource;
import dev.berm.state.BomDecoder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.tomlj.Toml;
import org.tomlj.TomlArray;
import org.tomlj.TomlParseError;
import org.tomlj.TomlParseOptions;
import org.tomlj.TomlParseResult;
import org.tomlj.TomlPosition;
import org.tomlj.TomlTable;

/** Turns the TOML of a policy into settings. Anything it does not know is an error. */
final class PolicyFile {
  static final int MAX_SIZE = 256 << 10;
  private static final int MAX_DEPTH = 16;
  private static final long VERSION = 1;

  private record Expectation(PolicyKey key, String path, PolicyKey.Type type) {}

  private final String name;
  private final SettingSource layer;
  private final List<Setting> settings = new ArrayList<>();

  private PolicyFile(String name, SettingSource layer) {
    this.name = name;
    this.layer = layer;
  }

  static List<Setting> parse(byte[] content, String name, SettingSource layer) {
    PolicyFile file = new PolicyFile(name, layer);
    TomlTable toml = file.toml(BomDecoder.decode(content, name));
    Object version = toml.get("version");
    if (version != null && !version.equals(VERSION)) {
      throw file.fault(
          toml.inputPositionOf("version"),
          version instanceof Long
              ? "this Berm reads version = 1 only; write that, or upgrade Berm"
              : "\"version\" has the wrong type; write version = 1, without quotes");
    }
    file.readTable(toml, "");
    return List.copyOf(file.settings);
  }

  private TomlTable toml(String text) {
    TomlParseResult result =
        Toml.parse(text, TomlParseOptions.sourceless().withMaxNestingDepth(MAX_DEPTH));
    if (result.hasErrors()) {
      TomlParseError error = result.errors().getFirst();
      String line = text.lines().skip(error.position().line() - 1L).findFirst().orElse("");
      String problem = error.getMessage() + "; correct the TOML on that line";
      if (line.contains("\u00a0")) {
        problem = "a no-break space is not TOML; type an ordinary space";
      } else if (line.chars().anyMatch(c -> c >= 0x2018 && c <= 0x201d)) {
        problem = "curly quotes are not TOML; use straight ones (\")";
      }
      throw fault(error.position(), problem);
    }
    return result;
  }

  private void readTable(TomlTable table, String prefix) {
    for (String word : table.keySet()) {
      String path = prefix + (word.contains(".") ? TerminalEscaper.toml(word) : word);
      Object value = requireNonNull(table.get(List.of(word)));
      TomlPosition at = table.inputPositionOf(List.of(word));
      Optional<PolicyKey> key = PolicyKey.at(path);
      if (key.isPresent()) {
        settings.addAll(read(key.get(), path, key.get().type(), value, at));
      } else if (!namesIn(path + ".").isEmpty()) {
        if (!(value instanceof TomlTable inner)) {
          throw fault(
              at, '"' + path + "\" must be a table; write [" + path + "] with its keys below");
        }
        readTable(inner, path + ".");
      } else if (!path.equals("version")) {
        throw fault(at, "unknown key \"" + path + "\"; " + remedy(prefix, word));
      }
    }
  }

  static Set<String> namesIn(String prefix) {
    Set<String> names = new LinkedHashSet<>(prefix.isEmpty() ? List.of("version") : List.of());
    for (PolicyKey key : PolicyKey.values()) {
      if (key.path().startsWith(prefix)) {
        names.add(OsText.split(key.path().substring(prefix.length()), '.').getFirst());
      }
    }
    return names;
  }

  private static String remedy(String prefix, String word) {
    if (namesIn("").contains(word)) {
      return "move it above the first [table]";
    }
    return Stream.of(PolicyKey.values())
        .filter(key -> key.word().equals(word))
        .findFirst()
        .map(key -> "move it under [" + key.path().replace("." + word, "") + "]")
        .orElseGet(() -> DidYouMean.suggest(word, namesIn(prefix)));
  }

  private List<Setting> read(
      PolicyKey key, String path, PolicyKey.Type type, Object value, @Nullable TomlPosition at) {
    Expectation wanted = new Expectation(key, path, type);
    return switch (type) {
      case TEXTS, PORTS, TABLES -> items(wanted, expect(wanted, value, TomlArray.class, at));
      case COMMAND ->
          value instanceof String line
              ? words(wanted, line, at)
              : items(wanted, expect(wanted, value, TomlArray.class, at));
      case VARIABLES -> variables(wanted, expect(wanted, value, TomlTable.class, at));
      case NUMBER -> List.of(setting(wanted, expect(wanted, value, Number.class, at), at));
      case SWITCH -> List.of(setting(wanted, expect(wanted, value, Boolean.class, at), at));
      case TEXT, SIZE, DURATION ->
          List.of(setting(wanted, expect(wanted, value, String.class, at), at));
    };
  }

  private List<Setting> items(Expectation wanted, TomlArray items) {
    List<Setting> read = new ArrayList<>();
    for (int i = 0; i < items.size(); i++) {
      TomlPosition at = items.inputPositionOf(i);
      Class<?> plain = wanted.type == PolicyKey.Type.PORTS ? Long.class : String.class;
      read.add(
          wanted.type == PolicyKey.Type.TABLES
              ? entry(wanted.key, expect(wanted, items.get(i), TomlTable.class, at), at)
              : setting(wanted, expect(wanted, items.get(i), plain, at), at));
    }
    return read;
  }

  private List<Setting> words(Expectation wanted, String line, @Nullable TomlPosition at) {
    if (line.chars().anyMatch(c -> "\"'$|&;<>`\\".indexOf(c) >= 0)) {
      throw fault(at, "no shell reads \"" + wanted.path + "\"; write " + wanted.type.description);
    }
    return OsText.split(line, ' ').stream().map(word -> setting(wanted, word, at)).toList();
  }

  private List<Setting> variables(Expectation wanted, TomlTable table) {
    List<Setting> read = new ArrayList<>();
    for (String variable : table.keySet()) {
      TomlPosition at = table.inputPositionOf(List.of(variable));
      if (variable.contains("=")) {
        throw fault(at, "a variable's name cannot hold \"=\"; rename it");
      }
      String value = expect(wanted, table.get(List.of(variable)), String.class, at);
      read.add(setting(wanted, variable + "=" + value, at));
    }
    return read;
  }

  private Setting entry(PolicyKey key, TomlTable table, @Nullable TomlPosition start) {
    Map<String, PolicyKey.Type> schema = key.fields();
    Map<String, List<Setting>> fields = new HashMap<>();
    for (String field : table.keySet()) {
      String path = key.path() + "." + field;
      TomlPosition at = table.inputPositionOf(List.of(field));
      PolicyKey.Type type = schema.get(field);
      if (type == null) {
        throw fault(
            at, "unknown key \"" + path + "\"; " + DidYouMean.suggest(field, schema.keySet()));
      }
      List<Setting> values = read(key, path, type, requireNonNull(table.get(List.of(field))), at);
      if (values.isEmpty()) { // it could be meant as "none" or as "any"
        throw fault(at, '"' + path + "\" is empty; give it a value, or remove it");
      }
      fields.put(field, values);
    }
    String first = schema.keySet().iterator().next();
    String name =
        fields.getOrDefault(first, List.of()).stream().map(Setting::value).findFirst().orElse("");
    // A name that is not one may be a value, pasted there by mistake.
    String shown = TerminalEscaper.toml(name.replaceFirst("=.*", "=..."));
    String text = "[[" + key.path() + "]] " + first + " = " + shown;
    return new Setting(key, name, new RuleSource(text, layer, source(start)), Map.copyOf(fields));
  }

  private <T> T expect(
      Expectation wanted, @Nullable Object value, Class<T> type, @Nullable TomlPosition at) {
    if (value == null || !type.isInstance(value)) {
      throw fault(
          at, '"' + wanted.path + "\" has the wrong type; write " + wanted.type.description);
    }
    return type.cast(value);
  }

  private Setting setting(Expectation wanted, Object value, @Nullable TomlPosition at) {
    if (value.toString().indexOf(0) >= 0) {
      throw fault(at, '"' + wanted.path + "\" holds a NUL character; remove it");
    }
    return Setting.written(wanted.key, value.toString(), layer, source(at));
  }

  private String source(@Nullable TomlPosition at) {
    return at == null ? name : name + ":" + at.line();
  }

  private BermException fault(@Nullable TomlPosition at, String problem) {
    return new BermException(source(at) + ": " + problem);
  }
}
