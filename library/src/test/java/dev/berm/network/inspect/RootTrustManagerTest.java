package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.core.rules.HostName;
import java.security.InvalidAlgorithmParameterException;
import java.security.KeyPair;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.Test;

class RootTrustManagerTest {
  private static final List<HostName> HOSTS = List.of(HostName.parse("a.test"));
  private static final String BROKEN =
      "-----BEGIN CERTIFICATE-----END CERTIFICATE-----\n-----BEGIN CERTIFICATE-----\nA\n-----END CERTIFICATE-----\n";

  private final KeyPair key = Certificates.newKey();
  private final X509Certificate root = Certificates.authority(key, HOSTS);
  private final String otherRoot =
      HostTrust.pem(Certificates.authority(Certificates.newKey(), HOSTS));
  private final X509Certificate server =
      Certificates.server(root, key.getPrivate(), Certificates.newKey().getPublic(), HOSTS);

  RootTrustManagerTest() throws Exception {}

  private static void check(X509Certificate certificate, String roots) throws CertificateException {
    new RootTrustManager(HostTrust.certificatesIn(roots))
        .checkServerTrusted(new X509Certificate[] {certificate}, "UNKNOWN");
  }

  @Test
  void onlyAChainToAListedRootIsTrusted() throws Exception {
    check(server, BROKEN + otherRoot + HostTrust.pem(root));
    assertThatThrownBy(() -> check(server, BROKEN + otherRoot))
        .isInstanceOf(CertificateException.class)
        .hasMessageContaining("unable to find valid certification path");
    assertThatThrownBy(() -> check(server, ""))
        .hasRootCauseInstanceOf(InvalidAlgorithmParameterException.class);
  }

  @Test
  void aRootsNameWithoutItsKeyIsRefused() throws Exception {
    KeyPair forger = Certificates.newKey();
    X509Certificate forged =
        Certificates.server(root, forger.getPrivate(), forger.getPublic(), HOSTS);
    check(server, HostTrust.pem(root));
    assertThatThrownBy(() -> check(forged, HostTrust.pem(root)))
        .isInstanceOf(CertificateException.class)
        .hasMessageContaining("signature check failed");
  }

  @Test
  void aRootIsFoundUnderAnotherEncodingOfItsName() throws Exception {
    String der = new String(root.getEncoded(), ISO_8859_1);
    assertThat(der).contains("sandbox");
    String upper =
        Base64.getMimeEncoder()
            .encodeToString(der.replace("sandbox", "SANDBOX").getBytes(ISO_8859_1));
    check(server, "-----BEGIN CERTIFICATE-----\n" + upper + "\n-----END CERTIFICATE-----\n");
  }
}
