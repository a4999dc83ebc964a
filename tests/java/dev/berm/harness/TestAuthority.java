package dev.berm.harness;

import java.nio.file.Path;
import java.security.KeyStore;
import java.util.UUID;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/** A made-up certificate authority and a server's certificate, both from OpenSSL. */
public record TestAuthority(
    Path certificate, Path serverCertificate, Path serverKey, SSLContext server) {
  public static TestAuthority create(KernelFixture test, String... names) throws Exception {
    Path folder = test.makeFolder(test.base.resolve("authority-" + UUID.randomUUID()));
    String make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    test.unconfined(
            String.join(
                " && ",
                "cd " + folder,
                make
                    + " -subj /CN=test-authority -addext keyUsage=critical,keyCertSign -keyout ca.key -out ca.pem",
                make
                    + " -subj /CN=test-server -CA ca.pem -CAkey ca.key -keyout server.key -out server.pem"
                    + " -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:"
                    + String.join(",DNS:", names),
                "openssl pkcs12 -export -inkey server.key -in server.pem -passout pass:test -out server.p12"))
        .ok();
    KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
    keys.init(
        KeyStore.getInstance(folder.resolve("server.p12").toFile(), "test".toCharArray()),
        "test".toCharArray());
    SSLContext server = SSLContext.getInstance("TLS");
    server.init(keys.getKeyManagers(), null, null);
    return new TestAuthority(
        folder.resolve("ca.pem"),
        folder.resolve("server.pem"),
        folder.resolve("server.key"),
        server);
  }

  /** Makes this what the host trusts. */
  public TestAuthority trustedBy(KernelFixture test) {
    test.env.put("SSL_CERT_FILE", certificate.toString());
    return this;
  }
}
