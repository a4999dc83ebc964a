package dev.berm.os;

import dev.berm.core.os.Native;
import java.util.HexFormat;

/**
 * The hash of folder names and audit records. The JDK's takes 15 ms to load, and is slow under C1,
 * which every start and every logged connection would feel.
 */
public final class Sha256 {
  private Sha256() {}

  public static byte[] of(byte[] content) {
    byte[] hash = new byte[32];
    Native.sha256(content, hash);
    return hash;
  }

  public static String hex(byte[] content) {
    return HexFormat.of().formatHex(of(content));
  }
}
