package dev.berm.config;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Reads the elements and the text of an XML 1.0 document, for Maven's settings and macOS's property
 * lists. The module java.xml would add 4 MB to an installation.
 *
 * <p>It skips attributes, opens no DTD, and refuses a document that declares entities. No error
 * quotes the text, which may hold a password.
 */
public final class XmlParser {
  private static final int MAX_DEPTH = 200;

  private final String text;
  private final String source;
  private int at;

  private XmlParser(String text, String source) {
    this.text = text;
    this.source = source;
  }

  /** Returns the root element. The source is the text's name in an error. */
  public static SyntaxNode parse(String text, String source) throws IOException {
    return new XmlParser(text.replace("\r\n", "\n").replace('\r', '\n'), source).document();
  }

  private SyntaxNode document() throws IOException {
    skipMisc();
    if (accept("<!DOCTYPE")) {
      require(!upTo(">").contains("["));
      skipMisc();
    }
    SyntaxNode root = element(1);
    skipMisc();
    require(at == text.length());
    return root;
  }

  private SyntaxNode element(int depth) throws IOException {
    require(depth <= MAX_DEPTH && accept("<"));
    String tag = name();
    skipAttributes();
    StringBuilder content = new StringBuilder();
    List<SyntaxNode> children = new ArrayList<>();
    if (!accept("/>")) {
      require(accept(">"));
      while (!accept("</")) {
        if (accept("<![CDATA[")) {
          content.append(upTo("]]>"));
        } else if (!text.startsWith("<", at)) {
          characters(content);
        } else if (!skipCommentOrInstruction()) {
          children.add(element(depth + 1));
        }
      }
      require(name().equals(tag));
      skipSpace();
      require(accept(">"));
    }
    return children.isEmpty()
        ? new SyntaxNode(SyntaxNode.Kind.STRING, tag, 0, content.toString().strip(), List.of())
        : new SyntaxNode(SyntaxNode.Kind.TABLE, tag, 0, "", List.copyOf(children));
  }

  private void skipAttributes() throws IOException {
    while (skipSpace() && !text.startsWith(">", at) && !text.startsWith("/>", at)) {
      name();
      skipSpace();
      require(accept("="));
      skipSpace();
      String quote = text.startsWith("'", at) ? "'" : "\"";
      require(accept(quote) && !upTo(quote).contains("<"));
    }
  }

  /** Appends the text up to the next tag. */
  private void characters(StringBuilder content) throws IOException {
    int end = text.indexOf('<', at);
    require(end >= 0);
    for (int next; (next = text.indexOf('&', at, end)) >= 0; ) {
      content.append(text, at, next);
      at = next + 1;
      int semicolon = text.indexOf(';', at, end);
      require(semicolon >= 0);
      content.appendCodePoint(reference(text.substring(at, semicolon)));
      at = semicolon + 1;
    }
    content.append(text, at, end);
    at = end;
  }

  private int reference(String name) throws IOException {
    int predefined = List.of("lt", "gt", "amp", "apos", "quot").indexOf(name);
    if (predefined >= 0) {
      return "<>&'\"".charAt(predefined);
    }
    require(name.matches("#[0-9]{1,7}|#x[0-9a-fA-F]{1,6}"));
    int point =
        name.startsWith("#x")
            ? Integer.parseInt(name.substring(2), 16)
            : Integer.parseInt(name.substring(1));
    require(
        point == '\t'
            || point == '\n'
            || point == '\r'
            || (point >= ' '
                && point <= Character.MAX_CODE_POINT
                && Character.getType(point) != Character.SURROGATE));
    return point;
  }

  private String name() throws IOException {
    int start = at;
    while (at < text.length()
        && (Character.isLetterOrDigit(text.charAt(at)) || "_:.-".indexOf(text.charAt(at)) >= 0)) {
      at++;
    }
    require(at > start);
    return text.substring(start, at);
  }

  /** Skips what may stand outside the root element. */
  private void skipMisc() throws IOException {
    do {
      skipSpace();
    } while (skipCommentOrInstruction());
  }

  private boolean skipCommentOrInstruction() throws IOException {
    String end = accept("<!--") ? "-->" : accept("<?") ? "?>" : "";
    upTo(end);
    return !end.isEmpty();
  }

  private boolean skipSpace() {
    int start = at;
    while (at < text.length() && " \t\n".indexOf(text.charAt(at)) >= 0) {
      at++;
    }
    return at > start;
  }

  /** Returns the text before the next {@code end}, and moves past that. */
  private String upTo(String end) throws IOException {
    int found = text.indexOf(end, at);
    require(found >= 0);
    String before = text.substring(at, found);
    at = found + end.length();
    return before;
  }

  private boolean accept(String wanted) {
    boolean found = text.startsWith(wanted, at);
    at += found ? wanted.length() : 0;
    return found;
  }

  private void require(boolean condition) throws IOException {
    if (!condition) {
      long line = 1 + text.chars().limit(at).filter(c -> c == '\n').count();
      throw new IOException(source + ":" + line + " is not XML");
    }
  }
}
