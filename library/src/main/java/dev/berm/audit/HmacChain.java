package dev.berm.audit;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.os.Sha256;
import java.io.IOException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Optional;

/**
 * The hashes that tie each record of a log to all before it, and to its run. They are keyed, so
 * only someone who can read the user's key can make them.
 */
final class HmacChain {
  static final int HASH_LENGTH = 32;
  private static final int KEY_LENGTH = 32;
  private static final int BLOCK = 64;

  private final byte[] inner = new byte[BLOCK];
  private final byte[] outer = new byte[BLOCK + 32];

  private byte[] last;
  private long count;

  HmacChain(byte[] key, String run) {
    for (int i = 0; i < BLOCK; i++) {
      int part = i < key.length ? key[i] : 0;
      inner[i] = (byte) (part ^ 0x36);
      outer[i] = (byte) (part ^ 0x5c);
    }
    this.last = OsText.encode(run);
  }

  static FilePath keyFile(FilePath runs) {
    return runs.parent().child("audit-key.v1");
  }

  static Optional<byte[]> key(FilePath runs) throws IOException {
    Optional<byte[]> key = NoFollowFiles.read(keyFile(runs), KEY_LENGTH);
    if (key.isPresent() && key.get().length != KEY_LENGTH) {
      throw new IOException(keyFile(runs) + " is damaged, so restore or remove it");
    }
    return key;
  }

  /** Makes the user's key on first use. The lock keeps two first runs from making one each. */
  static byte[] keyOrNew(FilePath runs) throws IOException {
    Optional<byte[]> key = key(runs);
    if (key.isPresent()) {
      return key.get();
    }
    try (Fd folder = NoFollowFiles.open(runs);
        Fd random = NoFollowFiles.open(FilePath.of("/dev/urandom"))) {
      folder.lock();
      if (key(runs).isEmpty()) {
        NoFollowFiles.replace(keyFile(runs), file -> file.write(random.readUpTo(KEY_LENGTH)));
      }
      return key(runs).orElseThrow();
    }
  }

  long count() {
    return count;
  }

  /** The hash that the next record must end with, given the bytes that come before it. */
  byte[] hashOf(byte[] record, int length) {
    // HMAC by hand, since javax.crypto would load every security provider at each start.
    byte[] text = Arrays.copyOf(inner, BLOCK + last.length + length);
    System.arraycopy(last, 0, text, BLOCK, last.length);
    System.arraycopy(record, 0, text, BLOCK + last.length, length);
    System.arraycopy(Sha256.of(text), 0, outer, BLOCK, 32);
    return HexFormat.of().formatHex(Sha256.of(outer), 0, HASH_LENGTH / 2).getBytes(US_ASCII);
  }

  void advance(byte[] hash) {
    last = hash;
    count++;
  }

  /**
   * The record count with its own HMAC. It is kept beside the log, so that truncation shows, and
   * cannot be made from the log's own hashes. Its length never changes.
   */
  byte[] seal(boolean ended) {
    String number = Long.toString(count);
    String text =
        "1 " + "0".repeat(19 - number.length()) + number + (ended ? " ended " : " going ");
    byte[] hash = hashOf(text.getBytes(US_ASCII), text.length());
    return (text + new String(hash, US_ASCII) + "\n").getBytes(US_ASCII);
  }
}
