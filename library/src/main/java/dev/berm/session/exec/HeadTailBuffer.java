package dev.berm.session.exec;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;

/** Keeps the start and the end of an output of any length. */
public final class HeadTailBuffer implements OutputCapture.Sink {
  private final ByteArrayOutputStream head = new ByteArrayOutputStream();
  private final int headSize;
  private final int tailSize;
  private byte[] tail = new byte[0];
  private long total;

  public HeadTailBuffer(int headSize, int tailSize) {
    this.headSize = headSize;
    this.tailSize = tailSize;
  }

  @Override
  public boolean take(byte[] bytes, int count) {
    total += count;
    int first = Math.min(count, headSize - head.size());
    head.write(bytes, 0, first);
    int added = Math.min(count - first, tailSize);
    if (added > 0) {
      int kept = Math.min(tail.length, tailSize - added);
      tail = Arrays.copyOfRange(tail, tail.length - kept, tail.length + added);
      System.arraycopy(bytes, count - added, tail, kept, added);
    }
    return true;
  }

  public byte[] head() {
    return head.toByteArray();
  }

  public byte[] tail() {
    return tail.clone();
  }

  /** The bytes that lay between the head and the tail. */
  public long omitted() {
    return total - head.size() - tail.length;
  }
}
