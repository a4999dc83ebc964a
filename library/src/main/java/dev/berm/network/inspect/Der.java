package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayOutputStream;
import java.math.BigInteger;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HexFormat;

/** Writes the ASN.1 values of X.690 that a certificate needs. */
final class Der {
  private Der() {}

  static byte[] value(int tag, byte[]... parts) {
    ByteArrayOutputStream content = new ByteArrayOutputStream();
    for (byte[] part : parts) {
      content.writeBytes(part);
    }
    int length = content.size();
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.write(tag);
    if (length < 0x80) {
      out.write(length);
    } else {
      int bytes = Integer.BYTES - Integer.numberOfLeadingZeros(length) / 8;
      out.write(0x80 | bytes);
      while (bytes-- > 0) {
        out.write(length >> (8 * bytes));
      }
    }
    out.writeBytes(content.toByteArray());
    return out.toByteArray();
  }

  static byte[] sequence(byte[]... members) {
    return value(0x30, members);
  }

  static byte[] booleanTrue() {
    return value(0x01, new byte[] {-1});
  }

  static byte[] integer(long number) {
    return value(0x02, BigInteger.valueOf(number).toByteArray());
  }

  /** The lowest bits of the last byte can be unused. */
  static byte[] bitString(int unused, byte... bits) {
    return value(0x03, new byte[] {(byte) unused}, bits);
  }

  static byte[] octetString(byte[] content) {
    return value(0x04, content);
  }

  /** Takes the encoded arcs in hexadecimal. */
  static byte[] objectId(String arcs) {
    return value(0x06, HexFormat.of().parseHex(arcs));
  }

  /** RFC 5280 asks for UTCTime through 2049, and for GeneralizedTime afterwards. */
  static byte[] time(Instant instant) {
    String text = instant.truncatedTo(ChronoUnit.SECONDS).toString().replaceAll("[-:T]", "");
    return text.compareTo("2050") < 0
        ? value(0x17, text.substring(2).getBytes(US_ASCII))
        : value(0x18, text.getBytes(US_ASCII));
  }
}
