package dev.berm.server;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.state.Json;
import dev.berm.state.StateFile;
import java.io.IOException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.zip.CRC32C;

/**
 * A stored record is JSON whose last member is the CRC-32C of all bytes before it. A changed digit
 * in a layer's name would otherwise still parse, and the layer would be deleted as unused.
 */
final class RecordFormat {
  private static final int VERSION = 1;
  private static final int DIGITS = 8;
  private static final int TAIL = DIGITS + "\"}\n".length();

  /** A record that this Berm must leave alone. */
  static final class NewerVersionException extends IOException {
    private NewerVersionException(int version) {
      super("its format version is " + version + ", which needs a newer Berm");
    }
  }

  private RecordFormat() {}

  private static byte[] withChecksum(byte[] content) {
    CRC32C sum = new CRC32C();
    sum.update(content, 0, content.length - TAIL);
    byte[] digits = HexFormat.of().toHexDigits((int) sum.getValue()).getBytes(US_ASCII);
    byte[] copy = content.clone();
    System.arraycopy(digits, 0, copy, content.length - TAIL, DIGITS);
    return copy;
  }

  static byte[] encode(Map<String, Object> fields) {
    Map<String, Object> all = new LinkedHashMap<>(fields);
    all.put("crc32c", "0".repeat(DIGITS));
    return withChecksum(StateFile.encode(all));
  }

  static JsonBody decode(byte[] content) throws IOException {
    Map<String, Object> json = Json.readOrEmpty(content);
    if (json.get("version") instanceof Integer version && version > VERSION) {
      throw new NewerVersionException(version);
    }
    if (content.length < TAIL || !Arrays.equals(content, withChecksum(content))) {
      throw new IOException("it is damaged");
    }
    return new JsonBody(json);
  }
}
