package dev.berm.os;

import dev.berm.core.os.Native;
import java.util.Arrays;

/** Keeps one stream of a terminal's output from reaching the clipboard. See escapes.h. */
public final class EscapeFilter {
  /** More than a struct escapes takes, and than the start of a sequence that it holds. */
  private static final int STATE_SIZE = 128;

  private final byte[] state = new byte[STATE_SIZE];

  /** What may be shown of the stream's next bytes. */
  public byte[] pass(byte[] text, int count) {
    byte[] result = new byte[3 * count + STATE_SIZE];
    return Arrays.copyOf(result, Native.filterEscapes(state, text, count, result));
  }

  public boolean hasRefusedClipboard() {
    return state[0] != 0;
  }
}
