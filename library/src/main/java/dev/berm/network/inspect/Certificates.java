package dev.berm.network.inspect;

import dev.berm.core.os.Digest;
import dev.berm.core.rules.HostName;
import java.io.IOException;
import java.math.BigInteger;
import java.net.InetAddress;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Date;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.GeneralSubtree;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.asn1.x509.NameConstraints;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509ExtensionUtils;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/** Makes certificates, with every extension that strict clients such as Python 3.13 ask for. */
final class Certificates {
  private static final Duration LIFE = Duration.ofDays(365);

  private Certificates() {}

  static KeyPair newKey() throws GeneralSecurityException {
    KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
    generator.initialize(new ECGenParameterSpec("secp256r1"));
    return generator.generateKeyPair();
  }

  /** An authority that can vouch for the given hosts, for names beneath them, and for no other. */
  static X509Certificate authority(KeyPair key, Collection<HostName> hosts)
      throws GeneralSecurityException, IOException {
    List<GeneralName> permitted = new ArrayList<>();
    hosts.forEach(host -> permitted.add(nameOf(host, true)));
    // A kind of name that the list does not mention would be unconstrained.
    permitted.add(new GeneralName(GeneralName.dNSName, "invalid"));
    permitted.add(new GeneralName(GeneralName.iPAddress, "0.0.0.0/32"));
    String id = Digest.of("SHA-256", key.getPublic().getEncoded()).substring(0, 8);
    X500Name name = new X500Name("O=Berm,CN=Berm sandbox authority " + id);
    GeneralSubtree[] subtrees =
        permitted.stream().map(GeneralSubtree::new).toArray(GeneralSubtree[]::new);
    return sign(
        start(name, name, key.getPublic())
            .addExtension(Extension.basicConstraints, true, new BasicConstraints(0))
            .addExtension(
                Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign | KeyUsage.cRLSign))
            .addExtension(Extension.nameConstraints, true, new NameConstraints(subtrees, null)),
        key.getPrivate());
  }

  /** A name constraint gives an address as a range. */
  private static GeneralName nameOf(HostName host, boolean asRange) {
    if (host.address().isEmpty()) {
      return new GeneralName(GeneralName.dNSName, host.toString());
    }
    InetAddress address = host.address().get();
    String mask = asRange ? "/" + address.getAddress().length * 8 : "";
    return new GeneralName(GeneralName.iPAddress, address.getHostAddress() + mask);
  }

  static X509Certificate server(
      X509Certificate authority, PrivateKey signer, PublicKey key, List<HostName> hosts)
      throws GeneralSecurityException, IOException {
    GeneralName[] names =
        hosts.stream().map(host -> nameOf(host, false)).toArray(GeneralName[]::new);
    X500Name issuer = X500Name.getInstance(authority.getSubjectX500Principal().getEncoded());
    ExtendedKeyUsage serverAuth = new ExtendedKeyUsage(KeyPurposeId.id_kp_serverAuth);
    return sign(
        start(issuer, new X500Name("O=Berm,OU=gateway"), key)
            .addExtension(Extension.basicConstraints, true, new BasicConstraints(false))
            .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.digitalSignature))
            .addExtension(Extension.extendedKeyUsage, false, serverAuth)
            .addExtension(Extension.subjectAlternativeName, false, new GeneralNames(names))
            .addExtension(
                Extension.authorityKeyIdentifier,
                false,
                new JcaX509ExtensionUtils().createAuthorityKeyIdentifier(authority.getPublicKey())),
        signer);
  }

  private static X509v3CertificateBuilder start(X500Name issuer, X500Name subject, PublicKey key)
      throws GeneralSecurityException, IOException {
    Instant from = Instant.now().minus(Duration.ofDays(1));
    BigInteger serial = BigInteger.valueOf(ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE));
    return new JcaX509v3CertificateBuilder(
            issuer, serial, Date.from(from), Date.from(from.plus(LIFE)), subject, key)
        .addExtension(
            Extension.subjectKeyIdentifier,
            false,
            new JcaX509ExtensionUtils().createSubjectKeyIdentifier(key));
  }

  private static X509Certificate sign(X509v3CertificateBuilder draft, PrivateKey signer)
      throws GeneralSecurityException {
    try {
      return new JcaX509CertificateConverter()
          .getCertificate(
              draft.build(new JcaContentSignerBuilder("SHA256withECDSA").build(signer)));
    } catch (OperatorCreationException e) {
      throw new GeneralSecurityException(e);
    }
  }
}
