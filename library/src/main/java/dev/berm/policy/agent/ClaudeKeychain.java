package dev.berm.policy.agent;

import dev.berm.core.os.Darwin;
import dev.berm.core.os.OsText;
import dev.berm.os.Keychain;
import dev.berm.os.Sha256;
import dev.berm.policy.secret.FileSource;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.text.Normalizer;
import java.util.Optional;

/**
 * Claude Code's items in macOS's Keychain. One has the text that its login file has elsewhere. A
 * sandbox cannot reach the Keychain, so there Claude Code falls back to the file.
 */
final class ClaudeKeychain {
  private final Keychain keychain;
  private final String account;
  private final String suffix;
  private Optional<String> login = Optional.empty();
  private String stamp = "";

  private ClaudeKeychain(HostEnvironment host) {
    keychain = new Keychain(host.home());
    String user = host.variable("USER").orElse(System.getProperty("user.name"));
    account = user.matches("[\\w.-]+") ? user : "claude-code-user";
    suffix =
        host.variable(AgentLayout.CLAUDE.setup().variable())
            .map(folder -> OsText.encode(Normalizer.normalize(folder, Normalizer.Form.NFC)))
            .map(folder -> "-" + Sha256.hex(folder).substring(0, 8))
            .orElse("");
  }

  static Optional<ClaudeKeychain> of(AgentLayout agent, HostEnvironment host) {
    return Darwin.HERE && agent.isClaude()
        ? Optional.of(new ClaudeKeychain(host))
        : Optional.empty();
  }

  /** Asks again only when the keychain's file has changed. While it is locked, the last holds. */
  synchronized Optional<String> login() {
    String now = FileSource.stampOf(keychain.loginFile());
    if (!now.equals(stamp)) {
      stamp = now;
      try {
        reload();
      } catch (IOException _) {
        // As over ssh, where Claude Code uses its file too.
      }
    }
    return login;
  }

  synchronized void reload() throws IOException {
    login = keychain.password(account, loginService());
  }

  synchronized void saveLogin(String text) throws IOException {
    login = Optional.of(text); // first, since the old refresh token is spent even if this fails
    keychain.savePassword(account, loginService(), text);
  }

  private String loginService() {
    return "Claude Code-credentials" + suffix;
  }

  /** The key that a login to Anthropic's console has made. */
  Optional<String> apiKey() throws IOException {
    return keychain.password(account, "Claude Code" + suffix);
  }
}
