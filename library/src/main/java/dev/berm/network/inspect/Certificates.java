package dev.berm.network.inspect;

import static dev.berm.network.inspect.Der.sequence;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.core.os.Digest;
import dev.berm.core.rules.HostName;
import java.io.ByteArrayInputStream;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import javax.security.auth.x500.X500Principal;

/**
 * Makes certificates as in RFC 5280, with every extension that strict clients such as Python 3.13
 * ask for. The JDK makes the keys and the signatures.
 */
final class Certificates {
  private static final Duration LIFE = Duration.ofDays(365);

  private static final String ECDSA_WITH_SHA256 = "2a8648ce3d040302"; // 1.2.840.10045.4.3.2
  private static final String SERVER_AUTH = "2b06010505070301"; // 1.3.6.1.5.5.7.3.1
  private static final String SUBJECT_KEY_ID = "551d0e"; // 2.5.29.14
  private static final String KEY_USAGE = "551d0f";
  private static final String SUBJECT_ALT_NAME = "551d11";
  private static final String BASIC_CONSTRAINTS = "551d13";
  private static final String NAME_CONSTRAINTS = "551d1e";
  private static final String AUTHORITY_KEY_ID = "551d23";
  private static final String EXTENDED_KEY_USAGE = "551d25";

  private Certificates() {}

  static KeyPair newKey() throws GeneralSecurityException {
    KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
    generator.initialize(new ECGenParameterSpec("secp256r1"));
    return generator.generateKeyPair();
  }

  /** An authority that can vouch for the given hosts, for names beneath them, and for no other. */
  static X509Certificate authority(KeyPair key, Collection<HostName> hosts)
      throws GeneralSecurityException {
    List<HostName> permitted = new ArrayList<>(hosts);
    // A kind of name that the list does not mention would be unconstrained.
    permitted.add(HostName.parse("invalid"));
    permitted.add(HostName.parse("0.0.0.0"));
    byte[][] subtrees =
        permitted.stream().map(host -> sequence(generalName(host, true))).toArray(byte[][]::new);
    String id = HexFormat.of().formatHex(idOf(key.getPublic()), 0, 4);
    X500Principal name = new X500Principal("CN=Berm sandbox authority " + id + ",O=Berm");
    return sign(
        name,
        key.getPrivate(),
        name,
        key.getPublic(),
        extension(SUBJECT_KEY_ID, Der.octetString(idOf(key.getPublic()))),
        critical(BASIC_CONSTRAINTS, sequence(Der.booleanTrue(), Der.integer(0))),
        critical(KEY_USAGE, Der.bitString(1, (byte) 0x06)), // keyCertSign and cRLSign
        critical(NAME_CONSTRAINTS, sequence(Der.value(0xa0 /* permittedSubtrees */, subtrees))));
  }

  static X509Certificate server(
      X509Certificate authority, PrivateKey signer, PublicKey key, List<HostName> hosts)
      throws GeneralSecurityException {
    byte[][] names = hosts.stream().map(host -> generalName(host, false)).toArray(byte[][]::new);
    byte[] wrappedId = authority.getExtensionValue("2.5.29.14"); // in two OCTET STRINGs
    byte[] authorityId = Arrays.copyOfRange(wrappedId, 4, wrappedId.length);
    return sign(
        authority.getSubjectX500Principal(),
        signer,
        new X500Principal("OU=gateway,O=Berm"),
        key,
        extension(SUBJECT_KEY_ID, Der.octetString(idOf(key))),
        critical(BASIC_CONSTRAINTS, sequence()),
        critical(KEY_USAGE, Der.bitString(7, (byte) 0x80)), // digitalSignature
        extension(EXTENDED_KEY_USAGE, sequence(Der.objectId(SERVER_AUTH))),
        extension(SUBJECT_ALT_NAME, sequence(names)),
        extension(AUTHORITY_KEY_ID, sequence(Der.value(0x80 /* keyIdentifier */, authorityId))));
  }

  /** For a peer that pins the certificate, and so needs no name in it. */
  static X509Certificate selfSigned(KeyPair key) throws GeneralSecurityException {
    X500Principal name = new X500Principal("O=Berm");
    return sign(
        name, key.getPrivate(), name, key.getPublic(), critical(BASIC_CONSTRAINTS, sequence()));
  }

  /** A name constraint gives an address with a mask. */
  private static byte[] generalName(HostName host, boolean withMask) {
    if (host.address().isEmpty()) {
      return Der.value(0x82 /* dNSName */, host.toString().getBytes(US_ASCII));
    }
    byte[] address = host.address().get().getAddress();
    byte[] mask = new byte[withMask ? address.length : 0];
    Arrays.fill(mask, (byte) 0xff);
    return Der.value(0x87 /* iPAddress */, address, mask);
  }

  private static byte[] idOf(PublicKey key) {
    return Arrays.copyOf(Digest.start("SHA-256").digest(key.getEncoded()), 20);
  }

  private static byte[] extension(String id, byte[] value) {
    return sequence(Der.objectId(id), Der.octetString(value));
  }

  private static byte[] critical(String id, byte[] value) {
    return sequence(Der.objectId(id), Der.booleanTrue(), Der.octetString(value));
  }

  private static X509Certificate sign(
      X500Principal issuer,
      PrivateKey signer,
      X500Principal subject,
      PublicKey key,
      byte[]... extensions)
      throws GeneralSecurityException {
    Instant from = Instant.now().minus(Duration.ofDays(1));
    byte[] algorithm = sequence(Der.objectId(ECDSA_WITH_SHA256));
    byte[] toBeSigned =
        sequence(
            Der.value(0xa0 /* version */, Der.integer(2)),
            Der.integer(ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE)),
            algorithm,
            issuer.getEncoded(),
            sequence(Der.time(from), Der.time(from.plus(LIFE))),
            subject.getEncoded(),
            key.getEncoded(),
            Der.value(0xa3 /* extensions */, sequence(extensions)));
    Signature signature = Signature.getInstance("SHA256withECDSA");
    signature.initSign(signer);
    signature.update(toBeSigned);
    byte[] signed = sequence(toBeSigned, algorithm, Der.bitString(0, signature.sign()));
    return (X509Certificate)
        CertificateFactory.getInstance("X.509")
            .generateCertificate(new ByteArrayInputStream(signed));
  }
}
