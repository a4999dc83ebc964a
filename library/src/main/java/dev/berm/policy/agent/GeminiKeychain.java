package dev.berm.policy.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.OsText;
import dev.berm.policy.secret.LoginTokens;
import dev.berm.state.Json;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.bouncycastle.crypto.generators.SCrypt;

/** The file in which Gemini CLI keeps a typed key where there is no keyring. */
final class GeminiKeychain {
  static final String FILE_NAME = "gemini-credentials.json";

  private GeminiKeychain() {}

  /** It is encrypted under a key that follows from the names of the machine and the user. */
  static Optional<String> apiKey(String content, String machine, String user) throws IOException {
    try {
      List<byte[]> parts =
          OsText.split(content.strip(), ':').stream().map(HexFormat.of()::parseHex).toList();
      if (parts.size() != 3) {
        throw new IOException("its format is not known");
      }
      byte[] salt = (machine + "-" + user + "-gemini-cli").getBytes(UTF_8);
      byte[] key = SCrypt.generate("gemini-cli-oauth".getBytes(UTF_8), salt, 1 << 14, 8, 1, 32);
      Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
      GCMParameterSpec nonce = new GCMParameterSpec(128, parts.get(0));
      cipher.init(Cipher.DECRYPT_MODE, new SecretKeySpec(key, "AES"), nonce);
      byte[] tag = parts.get(1);
      byte[] text = parts.get(2);
      byte[] sealed = ByteBuffer.allocate(text.length + tag.length).put(text).put(tag).array();
      Map<?, ?> entries = Json.map(Json.readObject(cipher.doFinal(sealed)), "gemini-cli-api-key");
      return entries.get("default-api-key") instanceof String entry
              && Json.map(Json.readObject(entry.getBytes(UTF_8)), "token").get("accessToken")
                  instanceof String value
          ? Optional.of(value).filter(LoginTokens::isToken)
          : Optional.empty();
    } catch (GeneralSecurityException | IllegalArgumentException e) {
      throw new IOException("it is damaged, or was made on another machine", e);
    }
  }
}
