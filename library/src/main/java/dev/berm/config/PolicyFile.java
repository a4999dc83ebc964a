package dev.berm.config;

import dev.berm.BermException;
import dev.berm.config.SyntaxNode.Kind;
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

/** Turns the TOML of a policy into settings. Anything it does not know is an error. */
final class PolicyFile {
  static final int MAX_SIZE = 256 << 10;
  private static final String VERSION = "1";

  private record Expectation(PolicyKey key, String path, PolicyKey.Type type) {}

  private final String name;
  private final SettingSource layer;
  private final List<Setting> settings = new ArrayList<>();

  private PolicyFile(String name, SettingSource layer) {
    this.name = name;
    this.layer = layer;
  }

  static List<Setting> parse(byte[] content, String name, SettingSource layer, ParseCache cache) {
    PolicyFile file = new PolicyFile(name, layer);
    String text = BomDecoder.decode(content, name);
    SyntaxNode toml = cache.toml(text, (line, message) -> file.syntaxFault(text, line, message));
    for (SyntaxNode node : toml.children()) {
      if (node.name().equals("version") && node.kind() != Kind.INTEGER) {
        throw file.fault(node, "\"version\" has the wrong type; write version = 1, without quotes");
      } else if (node.name().equals("version") && !node.text().equals(VERSION)) {
        throw file.fault(node, "this Berm reads version = 1 only; write that, or upgrade Berm");
      }
    }
    file.readTable(toml, "");
    return List.copyOf(file.settings);
  }

  private BermException syntaxFault(String text, int number, String message) {
    String line = text.lines().skip(number - 1L).findFirst().orElse("");
    String problem = message + "; correct the TOML on that line";
    if (line.contains("\u00a0")) {
      problem = "a no-break space is not TOML; type an ordinary space";
    } else if (line.chars().anyMatch(c -> c >= 0x2018 && c <= 0x201d)) {
      problem = "curly quotes are not TOML; use straight ones (\")";
    }
    return new BermException(name + ":" + number + ": " + problem);
  }

  private void readTable(SyntaxNode table, String prefix) {
    for (SyntaxNode node : table.children()) {
      String word = node.name();
      String path = prefix + (word.contains(".") ? TerminalEscaper.toml(word) : word);
      Optional<PolicyKey> key = PolicyKey.at(path);
      if (key.isPresent()) {
        settings.addAll(read(new Expectation(key.get(), path, key.get().type()), node));
      } else if (!namesIn(path + ".").isEmpty()) {
        if (node.kind() != Kind.TABLE) {
          throw fault(
              node, '"' + path + "\" must be a table; write [" + path + "] with its keys below");
        }
        readTable(node, path + ".");
      } else if (!path.equals("version")) {
        throw fault(node, "unknown key \"" + path + "\"; " + remedy(prefix, word));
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

  private List<Setting> read(Expectation wanted, SyntaxNode node) {
    return switch (wanted.type) {
      case TEXTS, PORTS, TABLES -> items(wanted, node);
      case COMMAND -> node.kind() == Kind.STRING ? words(wanted, node) : items(wanted, node);
      case VARIABLES -> variables(wanted, node);
      case NUMBER ->
          List.of(scalar(wanted, node, node.kind() == Kind.FLOAT ? Kind.FLOAT : Kind.INTEGER));
      case SWITCH -> List.of(scalar(wanted, node, Kind.BOOLEAN));
      case TEXT, SIZE, DURATION -> List.of(scalar(wanted, node, Kind.STRING));
    };
  }

  private List<Setting> items(Expectation wanted, SyntaxNode array) {
    Kind plain = wanted.type == PolicyKey.Type.PORTS ? Kind.INTEGER : Kind.STRING;
    List<Setting> read = new ArrayList<>();
    for (SyntaxNode item : expect(wanted, array, Kind.ARRAY).children()) {
      read.add(
          wanted.type == PolicyKey.Type.TABLES
              ? entry(wanted.key, expect(wanted, item, Kind.TABLE))
              : scalar(wanted, item, plain));
    }
    return read;
  }

  private List<Setting> words(Expectation wanted, SyntaxNode line) {
    if (line.text().chars().anyMatch(c -> "\"'$|&;<>`\\".indexOf(c) >= 0)) {
      throw fault(line, "no shell reads \"" + wanted.path + "\"; write " + wanted.type.description);
    }
    return OsText.split(line.text(), ' ').stream()
        .map(word -> setting(wanted, word, line))
        .toList();
  }

  private List<Setting> variables(Expectation wanted, SyntaxNode table) {
    List<Setting> read = new ArrayList<>();
    for (SyntaxNode variable : expect(wanted, table, Kind.TABLE).children()) {
      if (variable.name().contains("=")) {
        throw fault(variable, "a variable's name cannot hold \"=\"; rename it");
      }
      String value = expect(wanted, variable, Kind.STRING).text();
      read.add(setting(wanted, variable.name() + "=" + value, variable));
    }
    return read;
  }

  private Setting entry(PolicyKey key, SyntaxNode table) {
    Map<String, PolicyKey.Type> schema = key.fields();
    Map<String, List<Setting>> fields = new HashMap<>();
    for (SyntaxNode field : table.children()) {
      String path = key.path() + "." + field.name();
      PolicyKey.Type type = schema.get(field.name());
      if (type == null) {
        throw fault(
            field,
            "unknown key \"" + path + "\"; " + DidYouMean.suggest(field.name(), schema.keySet()));
      }
      List<Setting> values = read(new Expectation(key, path, type), field);
      if (values.isEmpty()) { // it could be meant as "none" or as "any"
        throw fault(field, '"' + path + "\" is empty; give it a value, or remove it");
      }
      fields.put(field.name(), values);
    }
    String first = schema.keySet().iterator().next();
    List<Setting> named = fields.get(first);
    String name = named == null ? "" : named.getFirst().value();
    // A name that is not one may be a value, pasted there by mistake.
    int equals = name.indexOf('=');
    String shown = TerminalEscaper.toml(equals < 0 ? name : name.substring(0, equals) + "=...");
    String text = "[[" + key.path() + "]] " + first + " = " + shown;
    return new Setting(key, name, new RuleSource(text, layer, source(table)), Map.copyOf(fields));
  }

  private SyntaxNode expect(Expectation wanted, SyntaxNode node, Kind kind) {
    if (node.kind() != kind) {
      throw fault(
          node, '"' + wanted.path + "\" has the wrong type; write " + wanted.type.description);
    }
    return node;
  }

  private Setting scalar(Expectation wanted, SyntaxNode node, Kind kind) {
    return setting(wanted, expect(wanted, node, kind).text(), node);
  }

  private Setting setting(Expectation wanted, String value, SyntaxNode at) {
    if (value.indexOf(0) >= 0) {
      throw fault(at, '"' + wanted.path + "\" holds a NUL character; remove it");
    }
    return Setting.written(wanted.key, value, layer, source(at));
  }

  private String source(SyntaxNode at) {
    return at.line() == 0 ? name : name + ":" + at.line();
  }

  private BermException fault(SyntaxNode at, String problem) {
    return new BermException(source(at) + ": " + problem);
  }
}
