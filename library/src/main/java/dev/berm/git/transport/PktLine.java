package dev.berm.git.transport;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.os.OsText;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.Optional;

/**
 * One packet of git's protocol: see gitprotocol-common(5).
 *
 * @param length as its header says. Those below 4 are markers with no content
 */
@SuppressWarnings("ArrayRecordComponent")
public record PktLine(int length, byte[] content) {
  public static final int MAX_CONTENT = 65516;
  public static final PktLine FLUSH = new PktLine(0, new byte[0]);
  private static final int HEADER = 4;
  private static final int DELIMITER = 1;
  private static final int RESPONSE_END = 2;

  public static PktLine of(String text) {
    return of(OsText.encode(text));
  }

  public static PktLine of(byte[] content) {
    return new PktLine(HEADER + content.length, content);
  }

  /** Reads not a byte more, since a pack may follow. Empty at the end of the stream. */
  public static Optional<PktLine> read(InputStream in) throws IOException {
    String header = new String(in.readNBytes(HEADER), ISO_8859_1);
    if (header.isEmpty()) {
      return Optional.empty();
    }
    if (header.length() < HEADER || !header.chars().allMatch(HexFormat::isHexDigit)) {
      throw new ProtocolException("a packet has no valid length");
    }
    int length = HexFormat.fromHexDigits(header);
    if (length == HEADER - 1 || length > HEADER + MAX_CONTENT) {
      throw new ProtocolException("a packet has no valid length");
    }
    byte[] content = new byte[Math.max(0, length - HEADER)];
    if (in.readNBytes(content, 0, content.length) < content.length) {
      throw new ProtocolException("a packet is cut short");
    }
    return Optional.of(new PktLine(length, content));
  }

  /** A further packet of a request that has begun. */
  static PktLine next(InputStream in) throws IOException {
    return read(in).orElseThrow(() -> new ProtocolException("the request is cut short"));
  }

  public boolean isFlush() {
    return length == 0;
  }

  boolean isDelimiter() {
    return length == DELIMITER;
  }

  public boolean isResponseEnd() {
    return length == RESPONSE_END;
  }

  /** Without the newline that may end it. */
  String text() {
    boolean ended = content.length > 0 && content[content.length - 1] == '\n';
    return OsText.decode(content, 0, content.length - (ended ? 1 : 0));
  }

  public byte[] encoded() {
    byte[] header = HexFormat.of().toHexDigits((short) length).getBytes(ISO_8859_1);
    return ByteBuffer.allocate(HEADER + content.length).put(header).put(content).array();
  }
}
