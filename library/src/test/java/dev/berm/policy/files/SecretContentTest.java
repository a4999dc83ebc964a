package dev.berm.policy.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What counts as a secret in a file's content. */
class SecretContentTest {
  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "//npm.test/:_authToken=abc",
        "//npm.test/:_password = \"YWJj\"",
        "_auth=YWJj",
        "\ufeff_auth=YWJj",
        "; //npm.test/:_authToken=old",
        "  npmAuthToken: abc=",
        "npmAuthIdent: \"me:abc\"",
        "\"//npm.test/:_authToken\" \"abc\"",
        "export AWS_SECRET_ACCESS_KEY=abc",
        "db_password = \"$ecret\"",
        "\"@a\" = { token = \"abc\", url = \"https://npm.test\" }",
        "# ghp_abcdefghijklmnopqrstuvwxyz",
        "BUNDLE_GEMS__EXAMPLE__TEST: \"me:password\""
      })
  void aLineWithATokenIsLeftOut(String line) {
    assertThat(SecretLines.without("a=1\r\n" + line + "\r\nb=2", "")).isEqualTo("a=1\r\nb=2");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "//npm.test/:_authToken=${NPM_TOKEN}",
        "always-auth=true",
        "auth-type=web",
        "//npm.test/:keyfile=/a.pem",
        "@secretlint:registry=https://npm.test:8443/a@b",
        "npmAuthToken: \"${TOKEN:-}\"",
        "export TOKEN=$(pass show a)",
        "git=ssh://git@example.test/a",
        "url=https://me:${WORD}@npm.test",
        "public-hoist-pattern[]=*token*",
        "# Put your token in the variable."
      })
  void aSettingStays(String line) {
    assertThat(SecretLines.addsSecret(line, "")).isFalse();
  }

  @Test
  void anAddressLosesOnlyItsLogin() {
    assertThat(SecretLines.without("registry=https://me:p@ss@npm.test/a\n", ""))
        .isEqualTo("registry=https://npm.test/a\n");
  }

  @Test
  void aTokenIsFoundInUtf16() {
    assertThat(SecretLines.addsSecret(new String("_auth=YWJj".getBytes(UTF_16), ISO_8859_1), ""))
        .isTrue();
  }

  @Test
  void keysInOpensslsFormatsAreToldFromCertificates() throws Exception {
    String script =
        """
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a -keyout key.pem -out cert.pem &&
        openssl pkey -in key.pem -outform der -out key.der && openssl x509 -in cert.pem -outform der -out cert.der &&
        openssl pkcs12 -export -passout pass:a -in cert.pem -inkey key.pem -out key.p12 &&
        openssl pkcs12 -export -passout pass:a -in cert.pem -nokeys -out cert.p12
        """;
    assertThat(new ProcessBuilder("sh", "-c", script).directory(folder.toFile()).start().waitFor())
        .isZero();
    for (String ending : List.of(".pem", ".der", ".p12")) {
      assertThat(KeyFormats.holdsKey(Files.readString(folder.resolve("key" + ending), ISO_8859_1)))
          .as(ending)
          .isTrue();
      assertThat(KeyFormats.holdsKey(Files.readString(folder.resolve("cert" + ending), ISO_8859_1)))
          .as(ending)
          .isFalse();
    }
  }
}
