package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.state.HostEnvironment;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/** The certificates that this machine trusts, as they were at launch. */
public final class HostTrust {
  /** Debian's and Arch's, Red Hat's, Fedora's from 44, openSUSE's and Alpine's. */
  static final List<FilePath> SYSTEM_BUNDLES =
      Stream.of(
              "/etc/ssl/certs/ca-certificates.crt",
              "/etc/pki/tls/certs/ca-bundle.crt",
              "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
              "/etc/ssl/ca-bundle.pem",
              "/etc/ssl/cert.pem")
          .map(FilePath::of)
          .toList();

  static final String NO_ROOTS =
      "the gateway cannot verify servers, because this machine has no root certificates; install the package ca-certificates, or set SSL_CERT_FILE";

  private static final String BEGIN = "-----BEGIN CERTIFICATE-----";
  private static final String END = "-----END CERTIFICATE-----";

  private final Set<String> certificates;
  private @Nullable TrustManagerFactory managers;

  private HostTrust(Set<String> certificates) {
    this.certificates = certificates;
  }

  /** As in OpenSSL: the system's, or those in SSL_CERT_DIR, and also those in SSL_CERT_FILE. */
  public static HostTrust read(HostEnvironment host) {
    Set<String> certificates = new LinkedHashSet<>();
    Optional<FilePath> named = host.variable("SSL_CERT_FILE").map(host.folder()::resolve);
    named.ifPresent(file -> certificates.addAll(certificatesIn(file)));
    if (named.isPresent() && certificates.isEmpty()) {
      throw new BermException(
          "the gateway cannot verify servers: SSL_CERT_FILE names "
              + named.get()
              + ", which holds no PEM certificate; correct or unset it");
    }
    Optional<FilePath> system = SYSTEM_BUNDLES.stream().filter(Stat::exists).findFirst();
    List<FilePath> folders = host.pathsIn("SSL_CERT_DIR");
    if (folders.isEmpty() || system.filter(file -> folders.contains(file.parent())).isPresent()) {
      system.ifPresent(file -> certificates.addAll(certificatesIn(file)));
    }
    for (FilePath folder : folders) {
      if (!system.map(FilePath::parent).equals(Optional.of(folder))) {
        NoFollowFiles.listIfPossible(ResolvedPath.real(folder))
            .forEach(entry -> certificates.addAll(certificatesIn(folder.child(entry.name()))));
      }
    }
    if (Darwin.HERE) {
      try {
        KeychainTrust.apply(host, certificates);
      } catch (IOException e) {
        throw new BermException(
            "read the Keychain's authorities",
            e,
            "check that this works: security find-certificate");
      }
    }
    return new HostTrust(certificates);
  }

  /** The PEM blocks of a file's certificates, and so not of any key beside them. */
  static Set<String> certificatesIn(FilePath file) {
    return certificatesIn(OsText.ofFile(file));
  }

  static Set<String> certificatesIn(String text) {
    Set<String> blocks = new LinkedHashSet<>();
    for (int at = text.indexOf(BEGIN);
        at >= 0 && text.indexOf(END, at) > 0;
        at = text.indexOf(BEGIN, at + 1)) {
      blocks.add(text.substring(at, text.indexOf(END, at)) + END + "\n");
    }
    return blocks;
  }

  static String pem(Certificate certificate) throws CertificateException {
    Base64.Encoder lines = Base64.getMimeEncoder(64, new byte[] {'\n'});
    return BEGIN + "\n" + lines.encodeToString(certificate.getEncoded()) + "\n" + END + "\n";
  }

  static X509Certificate parse(String pem) throws CertificateException {
    return (X509Certificate)
        CertificateFactory.getInstance("X.509")
            .generateCertificate(new ByteArrayInputStream(pem.getBytes(UTF_8)));
  }

  Set<String> certificates() {
    return certificates;
  }

  public void requireRoots() throws IOException {
    if (certificates.isEmpty()) {
      throw new IOException(NO_ROOTS);
    }
  }

  public synchronized TrustManagerFactory managers() throws IOException {
    if (managers == null) {
      try {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        for (String pem : certificates) {
          try {
            store.setCertificateEntry("trusted-" + store.size(), parse(pem));
          } catch (CertificateException _) {
            // One certificate that Java cannot parse must not disable the others.
          }
        }
        TrustManagerFactory made = TrustManagerFactory.getInstance("PKIX");
        made.init(store);
        managers = made;
      } catch (GeneralSecurityException e) {
        throw new IOException(e);
      }
    }
    return managers;
  }
}
