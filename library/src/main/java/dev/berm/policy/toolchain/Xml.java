package dev.berm.policy.toolchain;

import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.List;
import javax.xml.parsers.DocumentBuilder;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.parsers.ParserConfigurationException;
import org.w3c.dom.Element;
import org.w3c.dom.Node;
import org.xml.sax.InputSource;
import org.xml.sax.SAXException;
import org.xml.sax.SAXParseException;
import org.xml.sax.helpers.DefaultHandler;

/** An element of one of Maven's files. */
record Xml(Element element) {
  static Xml parse(String text, String source) {
    try {
      DocumentBuilderFactory factory = DocumentBuilderFactory.newDefaultInstance();
      factory.setFeature("http://apache.org/xml/features/disallow-doctype-decl", true);
      DocumentBuilder builder = factory.newDocumentBuilder();
      builder.setErrorHandler(new DefaultHandler()); // the default one prints
      return new Xml(
          builder
              .parse(new InputSource(new StringReader(text.isBlank() ? "<empty/>" : text.strip())))
              .getDocumentElement());
    } catch (SAXException | IOException | ParserConfigurationException e) {
      String line = e instanceof SAXParseException at ? ":" + at.getLineNumber() : "";
      throw new IllegalArgumentException(source + line + " is not XML; correct it", e);
    }
  }

  /** The elements at a path of names beneath this one. */
  List<Xml> all(String path) {
    String[] names = path.split("/", 2);
    List<Xml> found = new ArrayList<>();
    for (Node node = element.getFirstChild(); node != null; node = node.getNextSibling()) {
      if (node instanceof Element child && child.getTagName().equals(names[0])) {
        found.addAll(names.length == 1 ? List.of(new Xml(child)) : new Xml(child).all(names[1]));
      }
    }
    return found;
  }

  String text() {
    return element.getTextContent().strip();
  }

  /** Empty if there is no such element. */
  String text(String path) {
    return all(path).stream().findFirst().map(Xml::text).orElse("");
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
