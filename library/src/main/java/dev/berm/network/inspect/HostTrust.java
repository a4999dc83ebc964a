package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.BermException;
import dev.berm.core.os.Darwin;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.state.HostEnvironment;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import javax.net.ssl.TrustManager;
import org.jspecify.annotations.Nullable;

/**
 * The certificates that this machine trusts, as they were at launch. A start only reads their
 * files: splitting those takes 4 ms, and waits for the first connection.
 */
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

  private final List<byte[]> contents;
  private final Set<FilePath> files;
  private @Nullable RootTrustManager manager;

  private HostTrust(List<byte[]> contents, Set<FilePath> files) {
    this.contents = contents;
    this.files = files;
  }

  /** As in OpenSSL: the system's, or those in SSL_CERT_DIR, and also those in SSL_CERT_FILE. */
  public static HostTrust read(HostEnvironment host) {
    Map<FilePath, byte[]> found = new LinkedHashMap<>();
    Consumer<FilePath> add =
        file -> found.computeIfAbsent(ResolvedPath.real(file), HostTrust::contentOf);
    Optional<FilePath> named = host.variable("SSL_CERT_FILE").map(host.folder()::resolve);
    named.ifPresent(add);
    if (named.isPresent() && !holdCertificate(found.values())) {
      throw new BermException(
          "the gateway cannot verify servers: SSL_CERT_FILE names "
              + named.get()
              + ", which holds no PEM certificate; correct or unset it");
    }
    Optional<FilePath> system = SYSTEM_BUNDLES.stream().filter(Stat::exists).findFirst();
    List<FilePath> folders = host.pathsIn("SSL_CERT_DIR");
    if (folders.isEmpty() || system.filter(file -> folders.contains(file.parent())).isPresent()) {
      system.ifPresent(add);
    }
    for (FilePath folder : folders) {
      if (!system.map(FilePath::parent).equals(Optional.of(folder))) {
        NoFollowFiles.listIfPossible(ResolvedPath.real(folder))
            .forEach(entry -> add.accept(folder.child(entry.name())));
      }
    }
    if (!Darwin.HERE) {
      return new HostTrust(List.copyOf(found.values()), found.keySet());
    }
    Set<String> certificates = certificatesIn(found.values());
    try {
      KeychainTrust.apply(host, certificates);
    } catch (IOException e) {
      throw new BermException(
          "read the Keychain's authorities", e, "check that this works: security find-certificate");
    }
    return new HostTrust(List.of(String.join("", certificates).getBytes(ISO_8859_1)), Set.of());
  }

  static byte[] contentOf(FilePath real) {
    return NoFollowFiles.readIfPossible(real, 4 << 20);
  }

  private static boolean holdCertificate(Collection<byte[]> contents) {
    for (byte[] content : contents) {
      String text = new String(content, ISO_8859_1);
      int at = text.indexOf(BEGIN);
      if (at >= 0 && text.indexOf(END, at) > 0) {
        return true;
      }
    }
    return false;
  }

  /** The PEM blocks of the certificates in some files, and so not of any key beside them. */
  static Set<String> certificatesIn(Collection<byte[]> contents) {
    Set<String> blocks = new LinkedHashSet<>();
    contents.forEach(content -> blocks.addAll(certificatesIn(new String(content, ISO_8859_1))));
    return blocks;
  }

  static Set<String> certificatesIn(String text) {
    Set<String> blocks = new LinkedHashSet<>();
    for (int at = text.indexOf(BEGIN); at >= 0; at = text.indexOf(BEGIN, at + 1)) {
      int end = text.indexOf(END, at);
      if (end < 0) {
        break;
      }
      blocks.add(text.substring(at, end) + END + "\n");
    }
    return blocks;
  }

  /** The DER of a block from {@link #certificatesIn}, or nothing if it is not Base64. */
  static byte[] decode(String pem) {
    int end = Math.max(BEGIN.length(), pem.length() - END.length() - 1);
    try {
      return Base64.getMimeDecoder().decode(pem.substring(BEGIN.length(), end));
    } catch (IllegalArgumentException _) {
      return new byte[0];
    }
  }

  static String pem(Certificate certificate) throws CertificateException {
    Base64.Encoder lines = Base64.getMimeEncoder(64, new byte[] {'\n'});
    return BEGIN + "\n" + lines.encodeToString(certificate.getEncoded()) + "\n" + END + "\n";
  }

  static X509Certificate parse(String pem) throws CertificateException {
    return (X509Certificate)
        CertificateFactory.getInstance("X.509")
            .generateCertificate(new ByteArrayInputStream(pem.getBytes(ISO_8859_1)));
  }

  List<byte[]> contents() {
    return contents;
  }

  /** Whether {@link #contents} has the whole of the file at this real path. */
  boolean includes(FilePath file) {
    return files.contains(file);
  }

  boolean isEmpty() {
    return !holdCertificate(contents);
  }

  public void requireRoots() throws IOException {
    if (isEmpty()) {
      throw new IOException(NO_ROOTS);
    }
  }

  public synchronized TrustManager manager() {
    if (manager == null) {
      manager = new RootTrustManager(certificatesIn(contents));
    }
    return manager;
  }
}
