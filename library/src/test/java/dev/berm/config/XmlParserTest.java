package dev.berm.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import javax.xml.parsers.DocumentBuilder;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.w3c.dom.Element;
import org.w3c.dom.Node;
import org.xml.sax.InputSource;
import org.xml.sax.SAXException;
import org.xml.sax.helpers.DefaultHandler;

class XmlParserTest {
  private static final String SETTINGS =
      """
      <?xml version="1.0" encoding="UTF-8"?>\r
      <!-- <server> --><settings xmlns:x='a>b' x:y = "it's">\r
        <password>&lt;&#65;&#x1F600;&amp;lt;<![CDATA[<&]]>\r\n\u00e9<!-- c -->]&quot;\r&apos;&gt;</password >
        <?target data?><maven.compiler-x_1/><a><b b="" /><b> </b></a>
      </settings>
      """;

  /** Whatever the JDK's parser accepts must give the same tree. The rest may be refused. */
  @Test
  void itAgreesWithTheJdkOnADocumentAndItsMutations() throws Exception {
    DocumentBuilder jdk = DocumentBuilderFactory.newDefaultInstance().newDocumentBuilder();
    jdk.setErrorHandler(new DefaultHandler());
    Random random = new Random(1);
    int compared = 0;
    for (int round = 0; round < 3000; round++) {
      StringBuilder text = new StringBuilder(SETTINGS);
      for (int edit = 0; edit < round % 3; edit++) {
        int at = SETTINGS.indexOf('\r') + random.nextInt(text.length() - SETTINGS.indexOf('\r'));
        int from = random.nextInt(SETTINGS.length() - 3);
        text.replace(
            at, at + random.nextInt(3), SETTINGS.substring(from, from + random.nextInt(3)));
      }
      SyntaxNode own;
      try {
        own = XmlParser.parse(text.toString(), "a");
      } catch (IOException _) {
        own = null;
      }
      try {
        Element root =
            jdk.parse(new InputSource(new StringReader(text.toString()))).getDocumentElement();
        assertThat(own).as(text.toString()).isEqualTo(tree(root));
        compared++;
      } catch (SAXException e) {
        assertThat(text.toString()).as(e.getMessage()).isNotEqualTo(SETTINGS);
      }
    }
    assertThat(compared).isGreaterThan(1200);
  }

  private static SyntaxNode tree(Element element) {
    List<SyntaxNode> children = new ArrayList<>();
    for (Node node = element.getFirstChild(); node != null; node = node.getNextSibling()) {
      if (node instanceof Element child) {
        children.add(tree(child));
      }
    }
    String tag = element.getTagName();
    return children.isEmpty()
        ? new SyntaxNode(SyntaxNode.Kind.STRING, tag, 0, element.getTextContent().strip(), children)
        : new SyntaxNode(SyntaxNode.Kind.TABLE, tag, 0, "", children);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "secret",
        "<a>secret",
        "<a></b>",
        "<a/><b/>",
        "<a b/>",
        "<a b=c/>",
        "<a b='<'/>",
        "<a>&secret;</a>",
        "<a>a & b</a>",
        "<a>&#0;</a>",
        "<a>&#xD800;</a>",
        "<a>&#x110000;</a>",
        "<a><!-- </a>",
        "<a><![CDATA[</a>",
        "<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>"
      })
  void aFaultIsNamedByItsLineAlone(String text) {
    assertThatThrownBy(() -> XmlParser.parse("\r\n" + text, "a.xml"))
        .hasMessage("a.xml:2 is not XML");
  }

  @Test
  void aDtdIsNotOpenedAndDepthIsBounded() throws Exception {
    assertThat(XmlParser.parse("<!DOCTYPE a SYSTEM 'missing.dtd'><a>b</a>", "a").text())
        .isEqualTo("b");
    assertThatThrownBy(() -> XmlParser.parse("<a>".repeat(100_000), "a"))
        .isInstanceOf(IOException.class);
  }
}
