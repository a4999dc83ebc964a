package dev.berm.backends;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.LoginFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.TestAuthority;
import dev.berm.harness.TokenServer;
import dev.berm.harness.User;
import dev.berm.os.Sha256;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Logins and authorities that are in macOS's Keychain, with a stand-in for security(1). */
@OneUser(value = User.UNPRIVILEGED, always = true)
class MacKeychainTest extends LoginFixture {
  private static final String REFRESH =
      """
      field() { sed -E "s/.*\\"$1\\": ?\\"([^\\"]*).*/\\1/"; }
      token=$(curl -sS -H content-type:application/json https://platform.claude.com/v1/oauth/token -d '{"grant_type": "refresh_token",
        "refresh_token": "'$(field refreshToken <$CLAUDE_CONFIG_DIR/.credentials.json)'"}' | field access_token)
      curl -sS -H "Authorization: Bearer $token" https://api.anthropic.com/v1
      echo; echo "$token"; cat $CLAUDE_CONFIG_DIR/.credentials.json
      """;

  private Path standIn;

  @BeforeEach
  void install() throws Exception {
    standIn = MacBuild.installFor(this);
    env.put("USER", "me");
  }

  @Override
  public RunningCommand startBerm(String... arguments) throws IOException {
    return start(Stream.concat(Stream.of(MacBuild.BERM), Stream.of(arguments)).toList());
  }

  private String moveLoginToKeychain(String service, String padding) throws IOException {
    logIn(CLAUDE);
    String item = standIn + "/me at " + service;
    write(item, read(CLAUDE).replace("other-service", "other-service" + padding));
    Files.delete(path(CLAUDE));
    return item;
  }

  @Test
  void claudeCodesLoginStaysInTheKeychainAndIsRefreshedThere() throws Exception {
    serve(this::echo);
    String item = moveLoginToKeychain("Claude Code-credentials", "");
    RunningCommand locked =
        startConfined("echo ready; read line; " + REFRESH, "--profile", "claude")
            .awaitOutput("ready");
    Path lock = write(standIn + "/locked", "");
    locked.type("\n").finish();
    assertThat(server.grants).as("no token is spent that could not be replaced").isEmpty();
    assertThat(confined("true", "--profile", "claude").err()).contains("security unlock-keychain");
    Files.delete(lock);

    assertThat(confined(REFRESH, "--profile", "claude").ok())
        .startsWith("GET /v1")
        .doesNotContain(TokenServer.MARK, "other-service");
    assertThat(read(item)).contains(TokenServer.refreshToken(1), "other-service");
    assertThat(path(CLAUDE)).doesNotExist();
    assertThat(read(standIn + "/calls")).doesNotContain("-X");

    // Another folder has another item, and this one is too long for a line of input.
    server.restart();
    String moved = makeFolder(path("~/work")).toString();
    env.put("CLAUDE_CONFIG_DIR", moved);
    String suffix = Sha256.hex(moved.getBytes(UTF_8)).substring(0, 8);
    item = moveLoginToKeychain("Claude Code-credentials-" + suffix, "x".repeat(3000));
    assertThat(confined(REFRESH, "--profile", "claude").ok()).startsWith("GET /v1");
    assertThat(read(item)).contains(TokenServer.refreshToken(1), "x".repeat(3000));
  }

  @Test
  void onlyTheLoginMayListenAndAConsoleKeyIsASecret() throws Exception {
    serve(this::echo);
    write("~/bin/claude", "#!/bin/sh\nmkdir \"${CLAUDE_CODE_TMPDIR-/tmp}/claude-$(id -u)\"\n");
    env.put("PATH", path("~/bin") + ":" + env.get("PATH"));
    assertThat(berm("run", "claude").exits(0).err()).contains("berm run claude auth login");
    assertThat(read(standIn + "/arguments")).doesNotContain("localhost:*");
    assertThat(berm("run", "claude", "auth", "login").exits(0).err()).contains("any port");
    assertThat(read(standIn + "/arguments").lines().filter(line -> line.contains("localhost:*")))
        .containsExactly("(allow network-bind network-inbound (local tcp \"localhost:*\"))");

    String key = "sk-ant-api03-key-" + TokenServer.MARK;
    server.valid.add(key);
    write(standIn + "/me at Claude Code", key);
    String ask = "curl -sS -H \"X-Api-Key: $ANTHROPIC_API_KEY\" https://api.anthropic.com/v1; env";
    assertThat(confined(ask, "--profile", "claude").ok()).startsWith("GET /v1").doesNotContain(key);
  }

  private void trust(String domain, String settings) throws Exception {
    String fingerprint =
        unconfined("openssl x509 -noout -fingerprint -sha1 -in " + authority.certificate())
            .ok()
            .replaceAll(".*=|:", "");
    write(
        standIn + "/" + domain + ".plist",
        """
        <?xml version="1.0" encoding="UTF-8"?>
        <!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://unlisted.invalid/plist.dtd">
        <plist version="1.0"><dict><key>trustList</key><dict>
          <key>%s</key><dict><key>serialNumber</key><data>AQ==</data>%s</dict>
        </dict><key>trustVersion</key><integer>1</integer></dict></plist>
        """
            .formatted(fingerprint, settings));
  }

  private static String forPolicy(String name, int result) {
    return """
    <key>trustSettings</key><array><dict>
      <key>kSecTrustSettingsPolicy</key><data>KoZIhvdjZAED</data>
      <key>kSecTrustSettingsPolicyName</key><string>%s</string>
      <key>kSecTrustSettingsResult</key><integer>%d</integer>
    </dict></array>
    """
        .formatted(name, result);
  }

  @Test
  void aCompanysAuthorityCountsIfTheKeychainTrustsItForTls() throws Exception {
    https(this::echo);
    env.remove("SSL_CERT_FILE");
    String unrelated = Files.readString(TestAuthority.create(this, "other.test").certificate());
    write(standIn + "/certificates", unrelated + Files.readString(authority.certificate()));
    String fetch = "curl -sS https://allowed.test/open";
    policy(ALLOW);
    trust("admin", forPolicy("SMIME", 1));
    confined(fetch).failsWith("certificate");
    trust("admin", "");
    CommandResult direct = confined(fetch + " && cat $SSL_CERT_FILE");
    assertThat(direct.ok()).startsWith("GET /open").doesNotContain(unrelated.strip());

    policy(ALLOW, OPEN_RULE);
    trust("admin", forPolicy("sslServer", 1));
    assertThat(confined(fetch).ok()).isEqualTo("GET /open");
    trust("user", forPolicy("sslServer", 3));
    assertThat(confined(fetch).ok()).contains("its certificate is not trusted");
  }
}
