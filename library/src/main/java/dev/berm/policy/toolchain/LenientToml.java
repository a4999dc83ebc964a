package dev.berm.policy.toolchain;

import dev.berm.config.SyntaxNode;
import dev.berm.config.SyntaxNode.Kind;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Another tool's TOML, in which a value of an unexpected type counts as absent. */
final class LenientToml {
  private LenientToml() {}

  static Optional<String> text(SyntaxNode table, String key) {
    return table.child(key, Kind.STRING).map(SyntaxNode::text);
  }

  static boolean isTrue(SyntaxNode table, String key) {
    return table.child(key, Kind.BOOLEAN).filter(value -> value.text().equals("true")).isPresent();
  }

  /** The items of one kind in an array. */
  static List<SyntaxNode> list(SyntaxNode table, String key, Kind kind) {
    return table.child(key, Kind.ARRAY).map(SyntaxNode::children).orElse(List.of()).stream()
        .filter(item -> item.kind() == kind)
        .toList();
  }

  /** The tables in a table, by name. */
  static Map<String, SyntaxNode> within(SyntaxNode table, String key) {
    Map<String, SyntaxNode> found = new TreeMap<>();
    for (SyntaxNode inner :
        table.child(key, Kind.TABLE).map(SyntaxNode::children).orElse(List.of())) {
      if (inner.kind() == Kind.TABLE) {
        found.put(inner.name(), inner);
      }
    }
    return found;
  }
}
