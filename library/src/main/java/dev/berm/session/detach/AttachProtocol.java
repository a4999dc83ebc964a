package dev.berm.session.detach;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.Base64;

/**
 * The messages that follow the request "attach" on a run's control socket.
 *
 * <pre>
 * from the run   attached CLIPBOARD, then any number of: output BYTES, and last: left REASON
 * to the run     keys BYTES | size ROWS COLUMNS | redraw ROWS COLUMNS
 * </pre>
 */
final class AttachProtocol {
  /** The most bytes in one message. */
  static final int CHUNK = 4096;

  // Why a run lets its client go.
  static final String ENDED = "ended";
  static final String REPLACED = "replaced";
  static final String STALLED = "stalled";

  private AttachProtocol() {}

  /** A word cannot hold a NUL, so bytes go as Base64. Each char stands for one byte. */
  static String encode(String bytes) {
    return Base64.getEncoder().encodeToString(bytes.getBytes(ISO_8859_1));
  }

  static String decode(String word) {
    return new String(Base64.getDecoder().decode(word), ISO_8859_1);
  }
}
