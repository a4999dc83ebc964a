package dev.berm.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import java.io.IOException;
import java.util.Map;

/** Another tool's JSON settings as editors save them, with comments and in any usual encoding. */
public final class JsonFile {
  private JsonFile() {}

  public static Map<String, Object> read(byte[] content, String name) {
    String text = BomDecoder.decode(content, name);
    try {
      return Json.readCommented(text.getBytes(UTF_8));
    } catch (IOException e) {
      String cause =
          text.matches("(?s).*[\u201c\u201d].*") ? "it has curly quotes" : BermException.reason(e);
      throw new BermException(name + " is not JSON: " + cause + "; correct it");
    }
  }
}
