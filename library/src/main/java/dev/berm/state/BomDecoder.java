package dev.berm.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.stream.IntStream;

/** A file of settings as editors save it: in UTF-8 or UTF-16, with or without a byte order mark. */
public final class BomDecoder {
  private BomDecoder() {}

  public static String decode(byte[] content, String name) {
    ByteBuffer in = ByteBuffer.wrap(content);
    try {
      String text = charset(content).newDecoder().decode(in).toString();
      return text.startsWith("\ufeff") ? text.substring(1) : text;
    } catch (CharacterCodingException e) {
      long line = 1 + IntStream.range(0, in.position()).filter(i -> content[i] == '\n').count();
      throw new BermException(name + ":" + line + ": this is not UTF-8 text; save it as UTF-8");
    }
  }

  /** The first character is a mark or is ASCII, and never NUL, so two bytes tell. */
  private static Charset charset(byte[] content) {
    if (content.length < 2) {
      return UTF_8;
    }
    if (content[0] == 0 || content[0] == (byte) 0xfe) {
      return StandardCharsets.UTF_16BE;
    }
    return content[1] == 0 || content[0] == (byte) 0xff ? StandardCharsets.UTF_16LE : UTF_8;
  }
}
