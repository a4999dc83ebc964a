package dev.berm.network;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.gateway.DomainFrontingCheck;
import dev.berm.core.os.Splice;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Makes a proxy's reply say that the connection ends, so that the client sends no more on it. */
final class ForwardedReply implements Splice.StreamFilter {
  static final Pattern STATUS = Pattern.compile("HTTP/1\\.[01] (\\d{3})");
  private static final Pattern REPLACED =
      Pattern.compile("(?i)(connection|keep-alive|proxy-connection):");

  private final Runnable onWrongLogin;
  private final StringBuilder line = new StringBuilder();
  private String code = "";
  private boolean inBody;

  ForwardedReply(Runnable onWrongLogin) {
    this.onWrongLogin = onWrongLogin;
  }

  @Override
  public long skippable() {
    return inBody ? Long.MAX_VALUE : 0;
  }

  @Override
  public byte[] pass(byte[] bytes) throws IOException {
    ByteArrayOutputStream passed = new ByteArrayOutputStream();
    int at = 0;
    for (; at < bytes.length && !inBody; at++) {
      line.append((char) (bytes[at] & 0xff));
      if (bytes[at] == '\n') {
        passed.writeBytes(rewrite(line.toString()).getBytes(ISO_8859_1));
        line.setLength(0);
      } else if (line.length() > DomainFrontingCheck.MAX_HEAD) {
        throw new IOException("the proxy's reply is not HTTP");
      }
    }
    passed.write(bytes, at, bytes.length - at);
    return passed.toByteArray();
  }

  private String rewrite(String text) {
    Matcher status = STATUS.matcher(text);
    if (status.lookingAt()) {
      code = status.group(1);
      if (code.equals("407")) {
        onWrongLogin.run();
      }
    } else if (text.isBlank() && !code.startsWith("1")) {
      inBody = true;
      return "Connection: close\r\n" + text;
    }
    return REPLACED.matcher(text).lookingAt() ? "" : text;
  }
}
