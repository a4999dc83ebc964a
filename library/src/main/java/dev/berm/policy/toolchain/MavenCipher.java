package dev.berm.policy.toolchain;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.FilePath;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Reads the passwords that "mvn --encrypt-password" writes in Maven 3. */
final class MavenCipher {
  private static final Pattern ENCRYPTED =
      Pattern.compile("(?s).*?(?<!\\\\)\\{([A-Za-z0-9+/=]{40,})}.*");
  private static final int SALT = 8;

  private MavenCipher() {}

  static String decrypt(String password, HostConfigReader user) {
    if (!ENCRYPTED.matcher(password).matches()) {
      return password;
    }
    FilePath file = user.inHome(".m2/settings-security.xml");
    try {
      String master = user.xml(file).text("master");
      return decrypt(password, decrypt(master, "settings.security"));
    } catch (GeneralSecurityException | IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "the master password in %s does not open a password in settings.xml; encrypt that again"
              .formatted(user.name(file)),
          e);
    }
  }

  /** The text holds a salt, the length of a padding, the cipher text and that padding. */
  private static String decrypt(String text, String phrase) throws GeneralSecurityException {
    Matcher match = ENCRYPTED.matcher(text);
    if (!match.matches()) {
      throw new GeneralSecurityException("not encrypted");
    }
    byte[] all = Base64.getDecoder().decode(match.group(1));
    MessageDigest digest = MessageDigest.getInstance("SHA-256");
    digest.update(phrase.getBytes(UTF_8));
    digest.update(all, 0, SALT);
    byte[] key = digest.digest();
    Cipher cipher = Cipher.getInstance("AES/CBC/PKCS5Padding");
    IvParameterSpec iv = new IvParameterSpec(key, 16, 16);
    cipher.init(Cipher.DECRYPT_MODE, new SecretKeySpec(key, 0, 16, "AES"), iv);
    return new String(cipher.doFinal(all, SALT + 1, all.length - SALT - 1 - all[SALT]), UTF_8);
  }
}
