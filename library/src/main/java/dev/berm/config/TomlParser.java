package dev.berm.config;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.tomlj.Toml;
import org.tomlj.TomlArray;
import org.tomlj.TomlParseError;
import org.tomlj.TomlParseOptions;
import org.tomlj.TomlParseResult;
import org.tomlj.TomlPosition;
import org.tomlj.TomlTable;

/** Parses TOML. Only this class names tomlj's, so that a hit in the cache loads none of them. */
final class TomlParser {
  private static final int MAX_DEPTH = 16;

  private TomlParser() {}

  /** The function makes the error from a line's number and the parser's message. */
  static SyntaxNode parse(String text, BiFunction<Integer, String, RuntimeException> fault) {
    TomlParseResult result =
        Toml.parse(text, TomlParseOptions.sourceless().withMaxNestingDepth(MAX_DEPTH));
    if (result.hasErrors()) {
      TomlParseError error = result.errors().getFirst();
      throw fault.apply(error.position().line(), String.valueOf(error.getMessage()));
    }
    return node("", null, result, 0);
  }

  /** A dotted key can nest tables without limit. No reader looks deeper than MAX_DEPTH. */
  private static SyntaxNode node(String name, @Nullable TomlPosition at, Object value, int depth) {
    List<SyntaxNode> children = new ArrayList<>();
    if (value instanceof TomlTable table && depth < MAX_DEPTH) {
      for (String key : table.keySet()) {
        List<String> path = List.of(key);
        children.add(
            node(key, table.inputPositionOf(path), requireNonNull(table.get(path)), depth + 1));
      }
    } else if (value instanceof TomlArray array) {
      for (int i = 0; i < array.size(); i++) {
        children.add(node("", array.inputPositionOf(i), array.get(i), depth + 1));
      }
    }
    SyntaxNode.Kind kind =
        switch (value) {
          case TomlTable _ -> SyntaxNode.Kind.TABLE;
          case TomlArray _ -> SyntaxNode.Kind.ARRAY;
          case String _ -> SyntaxNode.Kind.STRING;
          case Long _ -> SyntaxNode.Kind.INTEGER;
          case Double _ -> SyntaxNode.Kind.FLOAT;
          case Boolean _ -> SyntaxNode.Kind.BOOLEAN;
          default -> SyntaxNode.Kind.DATE;
        };
    String text = value instanceof TomlTable || value instanceof TomlArray ? "" : value.toString();
    return new SyntaxNode(kind, name, at == null ? 0 : at.line(), text, List.copyOf(children));
  }
}
