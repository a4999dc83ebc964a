package dev.berm.policy.secret;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;

import java.io.ByteArrayOutputStream;
import java.net.URLEncoder;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Replaces secrets in a stream by their placeholders, wherever the stream is cut into pieces. It
 * holds back only an ending that could be the start of a secret, so events are not delayed.
 */
public final class Scrubber {
  private static final int SHORTEST_ENCODING = 6;
  private static final byte[] NOTHING = new byte[0];

  @SuppressWarnings("ArrayRecordComponent")
  private record Replacement(byte[] from, byte[] to) {}

  private static final int BLOCKS = 1 << 13;

  private final List<Replacement> replacements;

  /** No secret is shorter. */
  private final int window;

  /** By the last two bytes of a window, how far on the next secret can start (Wu and Manber). */
  private final byte[] shifts;

  private byte[] pending = NOTHING;

  private Scrubber(Scrubber other) {
    replacements = other.replacements;
    window = other.window;
    shifts = other.shifts;
  }

  /** Shares the search tables, which are costly to build. */
  public Scrubber forNewStream() {
    return new Scrubber(this);
  }

  /** Takes each value with its placeholder. */
  public Scrubber(Map<String, String> placeholders) {
    replacements = new ArrayList<>();
    placeholders.forEach((value, placeholder) -> {
      replacements.add(new Replacement(value.getBytes(US_ASCII), placeholder.getBytes(US_ASCII)));
      String inQuery = URLEncoder.encode(value, US_ASCII);
      if (!inQuery.equals(value)) {
        replacements.add(
            new Replacement(inQuery.getBytes(US_ASCII), placeholder.getBytes(US_ASCII)));
      }
      // The gateway itself sends this encoding, in Basic authentication, after any user name.
      for (int offset = 0; offset < 3; offset++) {
        if (base64(value, offset).length >= SHORTEST_ENCODING) {
          replacements.add(new Replacement(base64(value, offset), base64(placeholder, offset)));
        }
      }
    });
    replacements.sort(Comparator.comparingInt(replacement -> -replacement.from.length));
    replacements.removeIf(replacement -> replacement.from.length < 2);
    window = replacements.isEmpty() ? 100 : Math.min(100, replacements.getLast().from.length);
    shifts = new byte[BLOCKS];
    Arrays.fill(shifts, (byte) (window - 1));
    for (int end = 1; end < window; end++) {
      for (Replacement replacement : replacements) {
        shifts[block(replacement.from, end)] = (byte) (window - 1 - end);
      }
    }
  }

  private static int block(byte[] bytes, int end) {
    return ((bytes[end - 1] << 6) ^ bytes[end]) & (BLOCKS - 1);
  }

  /** Whether the next piece, which is not the last, can be passed on without {@link #feed}. */
  public boolean passes(byte[] piece, int length) {
    return pending.length == 0 && find(piece, 0, length, false) == length;
  }

  /** Where the next secret starts, or may start. If none does, the end. */
  private int find(byte[] in, int from, int end, boolean last) {
    int at = from;
    while (at < end) {
      int shift = at + window <= end ? shifts[block(in, at + window - 1)] : 0;
      if (shift == 0 && matchAt(in, at, end, last) != null) {
        return at;
      }
      at += Math.max(shift, 1);
    }
    return end;
  }

  /** The Base64 characters that depend only on the text, when it starts at this offset. */
  private static byte[] base64(String text, int offset) {
    byte[] encoded = Base64.getEncoder().encode((" ".repeat(offset) + text).getBytes(US_ASCII));
    return Arrays.copyOfRange(encoded, (offset * 8 + 5) / 6, (offset + text.length()) * 8 / 6);
  }

  /** Scrubs a whole text, such as a header. It leaves the stream as it is. */
  public String scrub(String text) {
    byte[] before = pending;
    pending = NOTHING;
    String clean = new String(feed(text.getBytes(ISO_8859_1), true, false), ISO_8859_1);
    pending = before;
    return clean;
  }

  /**
   * Takes the next piece, and returns what may be passed on.
   *
   * @param keepLength whether to cut or pad each placeholder to the length of what it replaces
   */
  public byte[] feed(byte[] piece, boolean last, boolean keepLength) {
    byte[] in =
        pending.length == 0
            ? piece
            : ByteBuffer.allocate(pending.length + piece.length).put(pending).put(piece).array();
    ByteArrayOutputStream out = new ByteArrayOutputStream(0);
    int copied = 0;
    int at = find(in, 0, in.length, last);
    while (at < in.length) {
      Replacement replacement = requireNonNull(matchAt(in, at, in.length, last));
      if (at + replacement.from.length > in.length) {
        break;
      }
      out.write(in, copied, at - copied);
      out.writeBytes(keepLength ? fitted(replacement) : replacement.to);
      copied = at + replacement.from.length;
      at = find(in, copied, in.length, last);
    }
    pending = Arrays.copyOfRange(in, at, in.length);
    if (copied == 0 && at == in.length) {
      return in;
    }
    out.write(in, copied, at - copied);
    return out.toByteArray();
  }

  /** The replacement that starts here, or whose start the next piece may complete. */
  private @Nullable Replacement matchAt(byte[] in, int at, int end, boolean last) {
    for (int i = 0; i < replacements.size(); i++) {
      byte[] from = replacements.get(i).from;
      int same = 0;
      while (same < from.length && at + same < end && in[at + same] == from[same]) {
        same++;
      }
      if (same == from.length || (!last && at + same == end)) {
        return replacements.get(i);
      }
    }
    return null;
  }

  private static byte[] fitted(Replacement replacement) {
    byte[] fitted = Arrays.copyOf(replacement.to, replacement.from.length);
    Arrays.fill(fitted, Math.min(replacement.to.length, fitted.length), fitted.length, (byte) '0');
    return fitted;
  }
}
