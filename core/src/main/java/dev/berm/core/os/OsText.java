package dev.berm.core.os;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.util.ArrayList;
import java.util.List;

/**
 * File names, arguments and variables are bytes. Berm holds them as strings decoded from UTF-8, in
 * which a byte that is not UTF-8 becomes the lone surrogate U+DC00 plus that byte. The mapping
 * loses nothing and does not depend on the locale.
 */
public final class OsText {
  private OsText() {}

  public static String decode(byte[] bytes) {
    return decode(bytes, 0, bytes.length);
  }

  public static String decode(byte[] bytes, int offset, int length) {
    String quick = new String(bytes, offset, length, UTF_8);
    if (quick.indexOf(0xfffd) < 0) {
      return quick;
    }
    CharsetDecoder decoder = UTF_8.newDecoder();
    ByteBuffer in = ByteBuffer.wrap(bytes, offset, length);
    CharBuffer out = CharBuffer.allocate(length);
    while (decoder.decode(in, out, true).isError()) {
      out.put((char) (0xdc00 | (in.get() & 0xff)));
    }
    return out.flip().toString();
  }

  public static byte[] encode(String text) {
    byte[] quick = text.getBytes(UTF_8);
    String bytes = new String(quick, ISO_8859_1);
    // A raw byte would become "?". C1 has an intrinsic for only one of these two tests.
    if (bytes.compareTo(text) == 0 || bytes.indexOf('?') < 0) {
      return quick;
    }
    ByteArrayOutputStream out = new ByteArrayOutputStream(text.length());
    int start = 0;
    for (int i = 0; i < text.length(); ) {
      int point = text.codePointAt(i);
      if (isRawByte(point)) {
        out.writeBytes(text.substring(start, i).getBytes(UTF_8));
        out.write(point);
        start = i + 1;
      }
      i += Character.charCount(point);
    }
    out.writeBytes(text.substring(start).getBytes(UTF_8));
    return out.toByteArray();
  }

  static boolean isRawByte(int codePoint) {
    return codePoint >= 0xdc80 && codePoint <= 0xdcff;
  }

  /** Splits NUL-terminated words, as in /proc/self/cmdline. */
  public static List<String> words(byte[] bytes) {
    List<String> words = new ArrayList<>();
    int start = 0;
    for (int i = 0; i < bytes.length; i++) {
      if (bytes[i] == 0) {
        words.add(decode(bytes, start, i - start));
        start = i + 1;
      }
    }
    return words;
  }

  /** The parts of a text between separators, without empty ones. */
  public static List<String> split(String text, char separator) {
    List<String> parts = new ArrayList<>();
    for (int start = 0, end; start < text.length(); start = end + 1) {
      end = text.indexOf(separator, start);
      end = end < 0 ? text.length() : end;
      if (end > start) {
        parts.add(text.substring(start, end));
      }
    }
    return parts;
  }

  /** By git's test: a NUL in the first 8,000 bytes. */
  public static boolean isBinary(byte[] content) {
    for (int i = Math.min(content.length, 8000) - 1; i >= 0; i--) {
      if (content[i] == 0) {
        return true;
      }
    }
    return false;
  }

  /** The text of a file, following links. It is empty if the file cannot be read. */
  public static String ofFile(FilePath file) {
    return decode(NoFollowFiles.readIfPossible(ResolvedPath.real(file), 4 << 20));
  }
}
