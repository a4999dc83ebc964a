package dev.berm.policy.agent;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.security.GeneralSecurityException;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * The scrypt of RFC 7914 with Node's defaults: N = 16384, r = 8 and p = 1. The JDK lacks it. Berm
 * needs it only to read another program's file, and protects nothing with it.
 */
final class Scrypt {
  private static final int COST = 1 << 14;
  private static final int SALSA_WORDS = 16;
  private static final int BLOCK_WORDS = 2 * 8 * SALSA_WORDS;
  private static final int KEY_BYTES = 32;

  /** The words of Salsa20's quarter rounds: first down the columns, and then along the rows. */
  private static final int[][] QUARTER_ROUNDS = {
    {0, 4, 8, 12}, {5, 9, 13, 1}, {10, 14, 2, 6}, {15, 3, 7, 11},
    {0, 1, 2, 3}, {5, 6, 7, 4}, {10, 11, 8, 9}, {15, 12, 13, 14}
  };

  private Scrypt() {}

  /** A key of 32 bytes. */
  static byte[] derive(byte[] password, byte[] salt) throws GeneralSecurityException {
    ByteBuffer bytes = ByteBuffer.wrap(pbkdf2(password, salt, BLOCK_WORDS * Integer.BYTES));
    int[] block = new int[BLOCK_WORDS];
    bytes.order(ByteOrder.LITTLE_ENDIAN).asIntBuffer().get(block);
    bytes.asIntBuffer().put(roMix(block));
    return pbkdf2(password, bytes.array(), KEY_BYTES);
  }

  /** With one iteration. The length is a multiple of 32. */
  private static byte[] pbkdf2(byte[] password, byte[] salt, int length)
      throws GeneralSecurityException {
    Mac hmac = Mac.getInstance("HmacSHA256");
    hmac.init(new SecretKeySpec(password, "HmacSHA256"));
    ByteBuffer out = ByteBuffer.allocate(length);
    for (int index = 1; out.hasRemaining(); index++) {
      hmac.update(salt);
      out.put(hmac.doFinal(ByteBuffer.allocate(Integer.BYTES).putInt(index).array()));
    }
    return out.array();
  }

  private static int[] roMix(int[] first) {
    int[][] table = new int[COST][];
    int[] block = first;
    for (int i = 0; i < COST; i++) {
      table[i] = block;
      block = blockMix(block);
    }
    for (int i = 0; i < COST; i++) {
      xor(block, table[block[BLOCK_WORDS - SALSA_WORDS] & (COST - 1)], 0);
      block = blockMix(block);
    }
    return block;
  }

  private static int[] blockMix(int[] block) {
    int[] mixed = new int[BLOCK_WORDS];
    int[] state = new int[SALSA_WORDS];
    int[] scratch = new int[SALSA_WORDS];
    xor(state, block, BLOCK_WORDS - SALSA_WORDS);
    for (int i = 0; i < BLOCK_WORDS / SALSA_WORDS; i++) {
      xor(state, block, i * SALSA_WORDS);
      salsa208(state, scratch);
      // The even results fill the first half, and the odd ones the second.
      System.arraycopy(state, 0, mixed, i / 2 * SALSA_WORDS + i % 2 * BLOCK_WORDS / 2, SALSA_WORDS);
    }
    return mixed;
  }

  private static void salsa208(int[] state, int[] x) {
    System.arraycopy(state, 0, x, 0, SALSA_WORDS);
    for (int round = 0; round < 8; round += 2) {
      for (int[] words : QUARTER_ROUNDS) {
        int a = x[words[0]];
        int b = x[words[1]] ^ Integer.rotateLeft(a + x[words[3]], 7);
        int c = x[words[2]] ^ Integer.rotateLeft(b + a, 9);
        int d = x[words[3]] ^ Integer.rotateLeft(c + b, 13);
        x[words[0]] = a ^ Integer.rotateLeft(d + c, 18);
        x[words[1]] = b;
        x[words[2]] = c;
        x[words[3]] = d;
      }
    }
    for (int i = 0; i < SALSA_WORDS; i++) {
      state[i] += x[i];
    }
  }

  private static void xor(int[] into, int[] from, int offset) {
    for (int i = 0; i < into.length; i++) {
      into[i] ^= from[offset + i];
    }
  }
}
