package dev.berm.policy.toolchain;

import dev.berm.config.ParseCache;
import dev.berm.config.SyntaxNode;
import java.util.ArrayList;
import java.util.List;

/** An element of one of Maven's files. */
record Xml(SyntaxNode element) {

  static Xml parse(String text, String source, ParseCache cache) {
    return new Xml(cache.tree("xml", text.strip(), same -> XmlParser.parse(same, source)));
  }

  /** The elements at a path of names beneath this one. */
  List<Xml> all(String path) {
    String[] names = path.split("/", 2);
    List<Xml> found = new ArrayList<>();
    for (SyntaxNode child : element.children()) {
      if (child.name().equals(names[0])) {
        found.addAll(names.length == 1 ? List.of(new Xml(child)) : new Xml(child).all(names[1]));
      }
    }
    return found;
  }

  String text() {
    return element.text();
  }

  /** Empty if there is no such element. */
  String text(String path) {
    List<Xml> found = all(path);
    return found.isEmpty() ? "" : found.getFirst().text();
  }

  /** Writes an element around other XML. One that would be empty is left out. */
  static String tag(String name, String... inner) {
    String content = String.join("", inner);
    return content.isEmpty() ? "" : "<" + name + ">" + content + "</" + name + ">\n";
  }

  static String leaf(String name, String text) {
    return tag(name, text.replace("&", "&amp;").replace("<", "&lt;"));
  }
}
