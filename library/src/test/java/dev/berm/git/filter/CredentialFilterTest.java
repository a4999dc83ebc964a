package dev.berm.git.filter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.git.format.ConfigEntry;
import dev.berm.git.format.ConfigParser;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CredentialFilterTest {
  private static Optional<String> redact(String key, String value) {
    return CredentialFilter.redactConfig(
        ConfigEntry.format(List.of(new ConfigEntry(key, value))), Set.of());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          remote.origin.url | https://me:Hunter2@example.test/app
          remote.origin.url | https://me:%40Hunter2@example.test/app
          remote.origin.pushurl | https://Hunter2Hunter2Hunter2:x-oauth-basic@example.test/app
          remote.origin.url | https://ghp_Hunter2@example.test/app
          remote.origin.url | https://example.test/app?private_token=Hunter2
          url.https://me:Hunter2@example.test/.insteadof | https://example.test/
          http.https://example.test/.extraheader | AUTHORIZATION: basic Hunter2
          http.proxy | me:Hunter2@proxy.example.test:3128
          credential.helper | !f() { echo password=Hunter2; }; f
          alias.open | !curl -H 'Authorization: Bearer Hunter2' https://example.test
          sendemail.smtppass | Hunter2
          github.oauth-token | Hunter2
          filter.crypt.clean | openssl enc -pass pass:Hunter2
          """)
  void aCredentialIsWithheld(String key, String value) {
    String redacted = redact(key, value).orElseThrow();
    assertThat(redacted).doesNotContain("Hunter2");
    assertThat(CredentialFilter.redactConfig(redacted, Set.of())).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
              remote.origin.url | https://alice@example.test/@scope/app
              remote.origin.url | ssh://a-very-long-name-for-a-user@example.test/app
              remote.origin.url | https://x-access-token:berm-placeholder-0123@example.test/app
              credential.helper | !f() { echo password=$TOKEN; }; f
              branch.token.remote | origin
              user.signingkey | 0123456789ABCDEF
              hooks.jirakey | ABC
          hooks.skiptoken | true
              secrets.patterns | AKIA[0-9A-Z]{16}
          """)
  void anOrdinarySettingStays(String key, String value) {
    assertThat(redact(key, value)).isEmpty();
  }

  @Test
  void aCommentCounts() {
    assertThat(
            CredentialFilter.redactConfig(
                "\ufeff[a]\r\nb = c\r\n# url = https://me:old@example.test\r\n", Set.of()))
        .contains("[a]\n\tb = \"c\"\n");
    assertThat(CredentialFilter.redactConfig("[github]\n; token = old\n", Set.of())).contains("");
    assertThat(CredentialFilter.redactConfig("# my settings, with no token\n", Set.of())).isEmpty();
  }

  @Test
  void aFilterFailsWithoutThePasswordThatItReads() {
    String config =
        "[transcrypt]\npassword = made-up\n[filter \"crypt\"]\nclean = .git/crypt/clean\n[filter \"lfs\"]\nclean = git-lfs clean\n";
    Map<String, List<String>> shown =
        ConfigParser.values(CredentialFilter.redactConfig(config, Set.of()).orElseThrow());
    assertThat(shown.get("filter.crypt.clean").getFirst()).endsWith("false");
    assertThat(shown.get("filter.lfs.clean")).containsExactly("git-lfs clean");
  }

  @Test
  void aLogLosesOnlyWhatACommandLineHad() {
    String commit = "0 1 Ann <a@b> 1 +0000\tcommit: accept https://user:password@host\n";
    assertThat(CredentialFilter.redactLog(commit)).isEmpty();
    assertThat(
            CredentialFilter.redactLog(
                commit + "1 2 Ann <a@b> 2 +0000\tpull https://me:made-up@host/app: Fast-forward\n"))
        .contains(
            commit
                + "1 2 Ann <a@b> 2 +0000\tpull https://withheld:withheld@host/app: Fast-forward\n");
  }

  @Test
  void noOtherAddressOrKeyGetsTheUsersCredential() {
    String host = "[remote \"origin\"]\n\turl = https://me:made-up@example.test/app\n";
    String seen = "https://withheld:withheld@example.test/app";
    String written =
        CredentialFilter.redactConfig(host, Set.of()).orElseThrow()
            + "[submodule \"lib\"]\nurl = "
            + seen
            + "-lib\n[user]\nname = "
            + seen
            + "\n";
    assertThat(
            ConfigParser.values(
                ConfigFilter.filter(
                        host, written, host, new ConfigFilter.Limits(_ -> false, _ -> false, false))
                    .text()))
        .containsExactly(
            Map.entry("remote.origin.url", List.of("https://me:made-up@example.test/app")),
            Map.entry("submodule.lib.url", List.of("https://example.test/app-lib")),
            Map.entry("user.name", List.of(seen)));
  }
}
