package dev.berm.network.inspect;

import java.security.GeneralSecurityException;
import java.security.cert.CertPathValidator;
import java.security.cert.CertificateFactory;
import java.security.cert.PKIXParameters;
import java.security.cert.TrustAnchor;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Set;
import javax.net.ssl.SNIHostName;

/** How the gateway verifies servers, and how it answers for them. */
public record InterceptionContext(HostTrust trust, CertificateAuthority authority) {
  /**
   * Validates the authority against itself, only to initialise what a server's first chain needs:
   * PKIX, and the JDK's table for P-256, which alone takes 70 ms. A server name's IDNA tables take
   * 10 ms more.
   */
  SNIHostName warmUp() throws GeneralSecurityException {
    X509Certificate own = HostTrust.parse(authority.certificate());
    PKIXParameters parameters = new PKIXParameters(Set.of(new TrustAnchor(own, null)));
    parameters.setRevocationEnabled(false);
    CertPathValidator.getInstance("PKIX")
        .validate(
            CertificateFactory.getInstance("X.509").generateCertPath(List.of(own)), parameters);
    return new SNIHostName("berm.invalid");
  }
}
