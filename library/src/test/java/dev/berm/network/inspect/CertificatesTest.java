package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.rules.HostName;
import java.security.KeyPair;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CertificatesTest {
  @Test
  void aServerCertificateIsSignedAndHasItsNamesAndUses() throws Exception {
    List<HostName> hosts = Stream.of("a.test", "192.0.2.7", "[::1]").map(HostName::parse).toList();
    KeyPair key = Certificates.newKey();
    X509Certificate authority = Certificates.authority(key, hosts);
    X509Certificate server =
        Certificates.server(authority, key.getPrivate(), Certificates.newKey().getPublic(), hosts);
    server.verify(authority.getPublicKey());
    server.checkValidity();
    assertThat(server.getSubjectAlternativeNames())
        .containsExactly(
            List.of(2, "a.test"), List.of(7, "192.0.2.7"), List.of(7, "0:0:0:0:0:0:0:1"));
    assertThat(server.getExtendedKeyUsage()).containsExactly("1.3.6.1.5.5.7.3.1");
    assertThat(server.getBasicConstraints()).isEqualTo(-1);
    assertThat(server.getKeyUsage()).startsWith(true, false, false, false, false, false, false);
    assertThat(authority.getBasicConstraints()).isZero();
    assertThat(authority.getKeyUsage()).startsWith(false, false, false, false, false, true, true);
    assertThat(authority.getCriticalExtensionOIDs())
        .containsOnly("2.5.29.15", "2.5.29.19", "2.5.29.30");
  }

  @Test
  void lengthsTakeTheirShortestForm() {
    Map.of(127, "047f00", 128, "04818000", 256, "0482010000", 65_536, "048301000000")
        .forEach((length, start) ->
            assertThat(HexFormat.of().formatHex(Der.octetString(new byte[length])))
                .startsWith(start));
  }

  @Test
  void timesChangeTheirTypeIn2050() {
    assertThat(new String(Der.time(Instant.parse("2049-12-31T23:59:00.5Z")), ISO_8859_1))
        .isEqualTo("\027\015" + "491231235900Z");
    assertThat(new String(Der.time(Instant.parse("2050-01-01T00:00:00Z")), ISO_8859_1))
        .isEqualTo("\030\017" + "20500101000000Z");
  }
}
