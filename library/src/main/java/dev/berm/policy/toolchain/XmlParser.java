package dev.berm.policy.toolchain;

import dev.berm.config.SyntaxNode;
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

/** Parses XML. Apart from {@link Xml}, so that a hit in the cache loads no class of java.xml. */
final class XmlParser {
  private XmlParser() {}

  static SyntaxNode parse(String text, String source) {
    try {
      DocumentBuilderFactory factory = DocumentBuilderFactory.newDefaultInstance();
      factory.setFeature("http://apache.org/xml/features/disallow-doctype-decl", true);
      DocumentBuilder builder = factory.newDocumentBuilder();
      builder.setErrorHandler(new DefaultHandler()); // the default one prints
      return node(builder.parse(new InputSource(new StringReader(text))).getDocumentElement());
    } catch (SAXException | IOException | ParserConfigurationException e) {
      String line = e instanceof SAXParseException at ? ":" + at.getLineNumber() : "";
      throw new IllegalArgumentException(source + line + " is not XML; correct it", e);
    }
  }

  private static SyntaxNode node(Element element) {
    List<SyntaxNode> children = new ArrayList<>();
    for (Node node = element.getFirstChild(); node != null; node = node.getNextSibling()) {
      if (node instanceof Element child) {
        children.add(node(child));
      }
    }
    String tag = element.getTagName();
    return children.isEmpty()
        ? new SyntaxNode(
            SyntaxNode.Kind.STRING, tag, 0, element.getTextContent().strip(), List.of())
        : new SyntaxNode(SyntaxNode.Kind.TABLE, tag, 0, "", List.copyOf(children));
  }
}
