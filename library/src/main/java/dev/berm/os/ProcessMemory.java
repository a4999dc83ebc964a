package dev.berm.os;

import dev.berm.core.os.Errno;
import dev.berm.core.os.OsText;
import java.io.ByteArrayOutputStream;

/** Reads a waiting caller's memory by the page, since the one after a text may not be mapped. */
final class ProcessMemory {
  private final SeccompListener listener;
  private final int thread;
  private final int atOnce;
  private long start;
  private byte[] known = {};

  ProcessMemory(SeccompListener listener, int thread, int atOnce) {
    this.listener = listener;
    this.thread = thread;
    this.atOnce = atOnce;
  }

  /** Makes sure that an address is among the known bytes, and returns its place there. */
  private int load(long address) throws Errno {
    if (Long.compareUnsigned(address - start, known.length) >= 0) {
      int page = SeccompListener.SMALLEST_PAGE;
      known = listener.read(thread, address, Math.min(atOnce, page - Math.floorMod(address, page)));
      start = address;
    }
    return (int) (address - start);
  }

  /** Both supported architectures put the lowest byte first. */
  long number(long address) throws Errno {
    long number = 0;
    for (int i = 0; i < 8; i++) {
      int at = load(address + i);
      number |= (known[at] & 0xffL) << (8 * i);
    }
    return number;
  }

  /** A text that ends with NUL within a limit. */
  String text(long address, int limit, int tooLong) throws Errno {
    ByteArrayOutputStream text = new ByteArrayOutputStream(0);
    while (text.size() < limit) {
      int from = load(address + text.size());
      int end = from;
      while (end < known.length && known[end] != 0) {
        end++;
      }
      text.write(known, from, end - from);
      if (end < known.length && text.size() < limit) {
        return OsText.decode(text.toByteArray());
      }
    }
    throw new Errno(tooLong);
  }
}
