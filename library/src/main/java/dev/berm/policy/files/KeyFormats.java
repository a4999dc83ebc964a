package dev.berm.policy.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.HexFormat;
import java.util.List;

/** Tells private keys and logins from certificates. A text has one character for each byte. */
final class KeyFormats {
  private static final List<String> MARKERS =
      List.of(
          "PRIVATE KEY-----",
          "PRIVATE KEY BLOCK-----",
          "PRIVATE KEY ----",
          "OpenVPN Static key",
          "PuTTY-User-Key-File",
          "AGE-SECRET-KEY-",
          "\"client_secret\"",
          "\"clientSecret\"",
          "\"refresh_token\"",
          "\"http-basic\"",
          "\"github-oauth\"",
          "\"gitlab-token\"");

  /** The identifiers of a key's entry: the two of PKCS #12, then those of JKS and JCEKS. */
  private static final List<String> ENTRIES =
      List.of(
          "2a864886f70d010c0a0101",
          "2a864886f70d010c0a0102",
          "2b060104012a02110101",
          "2b060104012a021301");

  private KeyFormats() {}

  static boolean holdsKey(String text) {
    if (text.startsWith("\177ELF")) {
      return false; // a program that handles keys
    }
    String narrow = text.replace("\0", ""); // UTF-16
    for (String sign : MARKERS) {
      if (narrow.contains(sign)) {
        return true;
      }
    }
    for (String entry : ENTRIES) {
      if (text.contains(new String(HexFormat.of().parseHex(entry), ISO_8859_1))) {
        return true;
      }
    }
    return isDerKey(text);
  }

  /** A sequence that starts with the version 0 or 1, where a certificate has another sequence. */
  private static boolean isDerKey(String text) {
    if (text.length() < 8 || text.charAt(0) != 0x30) {
      return false;
    }
    int start = 2 + Math.max(0, text.charAt(1) - 0x80);
    return text.startsWith("\2\1\0", start) || text.startsWith("\2\1\1", start);
  }

  /** Keynote's presentations, which are archives, share their ending with keys. */
  static boolean isPublic(String text) {
    String start = text.stripLeading();
    return text.startsWith("PK\3\4")
        || (!holdsKey(text)
            && (start.startsWith("-----BEGIN CERTIFICATE")
                || start.startsWith("-----BEGIN PUBLIC KEY")
                || start.startsWith("-----BEGIN RSA PUBLIC KEY")
                || start.startsWith("-----BEGIN PGP PUBLIC KEY")));
  }
}
