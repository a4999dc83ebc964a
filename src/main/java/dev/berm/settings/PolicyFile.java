package dev.berm.settings;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.text.OsText;
import dev.berm.text.Printable;
import dev.berm.text.Spelling;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.tomlj.Toml;
import org.tomlj.TomlArray;
import org.tomlj.TomlParseError;
import org.tomlj.TomlParseResult;
import org.tomlj.TomlPosition;
import org.tomlj.TomlTable;

/** Turns the TOML of a policy into settings. Anything it does not know is an error. */
final class PolicyFile {
  static final int MAX_SIZE = 256 << 10;
  private static final long VERSION = 1;

  private final String name;
  private final Layer layer;
  private final List<Setting> settings = new ArrayList<>();

  private PolicyFile(String name, Layer layer) {
    this.name = name;
    this.layer = layer;
  }

  static List<Setting> parse(byte[] content, String name, Layer layer) {
    PolicyFile file = new PolicyFile(name, layer);
    TomlTable toml = file.toml(file.decode(content));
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

  private String decode(byte[] content) {
    boolean wide =
        content.length >= 2 && (content[0] & 0xfe) == 0xfe && (content[1] & 0xfe) == 0xfe;
    ByteBuffer in = ByteBuffer.wrap(content);
    try {
      String text = (wide ? StandardCharsets.UTF_16 : UTF_8).newDecoder().decode(in).toString();
      return text.startsWith("\ufeff") ? text.substring(1) : text;
    } catch (CharacterCodingException e) {
      long line = 1 + IntStream.range(0, in.position()).filter(i -> content[i] == '\n').count();
      throw new BermException(name + ":" + line + ": this is not UTF-8 text; save it as UTF-8");
    }
  }

  private TomlTable toml(String text) {
    TomlParseResult result;
    try {
      result = Toml.parse(text);
    } catch (StackOverflowError e) {
      throw new BermException(name + ": lists or tables are nested too deeply; flatten them");
    }
    if (result.hasErrors()) {
      TomlParseError error = result.errors().getFirst();
      String line = text.lines().skip(error.position().line() - 1L).findFirst().orElse("");
      boolean curly = line.chars().anyMatch(c -> c >= 0x2018 && c <= 0x201d);
      if (line.contains("\u00a0")) {
        throw fault(error.position(), "a no-break space is not TOML; type an ordinary space");
      }
      throw fault(
          error.position(),
          curly
              ? "curly quotes are not TOML; use straight ones (\")"
              : error.getMessage() + "; correct the TOML on that line");
    }
    return result;
  }

  private void readTable(TomlTable table, String prefix) {
    for (String word : table.keySet()) {
      String path = prefix + (word.contains(".") ? Printable.toml(word) : word);
      Object value = requireNonNull(table.get(List.of(word)));
      TomlPosition at = table.inputPositionOf(List.of(word));
      Optional<Key> key = Stream.of(Key.values()).filter(k -> k.path().equals(path)).findFirst();
      if (key.isPresent()) {
        read(key.get(), value, at);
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

  private static Set<String> namesIn(String prefix) {
    Set<String> names = new LinkedHashSet<>(prefix.isEmpty() ? List.of("version") : List.of());
    for (Key key : Key.values()) {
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
    return Stream.of(Key.values())
        .filter(key -> key.word().equals(word))
        .findFirst()
        .map(key -> "move it under [" + key.path().replace("." + word, "") + "]")
        .orElseGet(() -> Spelling.suggest(word, namesIn(prefix)));
  }

  private void read(Key key, Object value, @Nullable TomlPosition at) {
    switch (key.type()) {
      case TEXTS, PORTS -> {
        TomlArray items = expect(key, value, TomlArray.class, at);
        Class<?> type = key.type() == Key.Type.PORTS ? Long.class : String.class;
        for (int i = 0; i < items.size(); i++) {
          TomlPosition item = items.inputPositionOf(i);
          add(key, expect(key, items.get(i), type, item), item);
        }
      }
      case VARIABLES -> {
        TomlTable table = expect(key, value, TomlTable.class, at);
        for (String variable : table.keySet()) {
          TomlPosition item = table.inputPositionOf(List.of(variable));
          if (variable.contains("=")) {
            throw fault(item, "a variable's name cannot hold \"=\"; rename it");
          }
          add(
              key,
              variable + "=" + expect(key, table.get(List.of(variable)), String.class, item),
              item);
        }
      }
      case NUMBER -> add(key, expect(key, value, Number.class, at), at);
      case TEXT, SIZE, DURATION -> add(key, expect(key, value, String.class, at), at);
    }
  }

  private <T> T expect(Key key, @Nullable Object value, Class<T> type, @Nullable TomlPosition at) {
    if (value == null || !type.isInstance(value)) {
      throw fault(at, '"' + key.path() + "\" has the wrong type; write " + key.type().description);
    }
    return type.cast(value);
  }

  private void add(Key key, Object value, @Nullable TomlPosition at) {
    if (value.toString().indexOf(0) >= 0) {
      throw fault(at, '"' + key.path() + "\" holds a NUL character; remove it");
    }
    settings.add(Setting.written(key, value.toString(), layer, source(at)));
  }

  private String source(@Nullable TomlPosition at) {
    return at == null ? name : name + ":" + at.line();
  }

  private BermException fault(@Nullable TomlPosition at, String problem) {
    return new BermException(source(at) + ": " + problem);
  }
}
