package dev.berm.config;

import java.util.List;
import java.util.Optional;

/**
 * A value in a parsed file of settings, with no tie to its parser, so that {@link ParseCache} can
 * store it.
 *
 * @param name its key, or an element's tag; empty in an array
 * @param line 0 if it is unknown
 * @param text empty for a table or an array
 */
public record SyntaxNode(Kind kind, String name, int line, String text, List<SyntaxNode> children) {

  /** TOML's types. An XML element is a table if it has elements in it, and otherwise a string. */
  public enum Kind {
    TABLE,
    ARRAY,
    STRING,
    INTEGER,
    FLOAT,
    BOOLEAN,
    DATE
  }

  /** The child of this name and kind. One of another kind counts as absent. */
  public Optional<SyntaxNode> child(String key, Kind wanted) {
    for (SyntaxNode child : children) {
      if (child.kind == wanted && child.name.equals(key)) {
        return Optional.of(child);
      }
    }
    return Optional.empty();
  }

  /** Leaves out the text, which may be a token. */
  @Override
  public String toString() {
    return kind + " " + name;
  }
}
