package dev.berm.network.inspect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509ExtendedTrustManager;
import org.jspecify.annotations.Nullable;

/**
 * Verifies servers with the JDK's PKIX. Parsing a system's 150 roots takes 50 ms, so PKIX first
 * gets only those that contain a name from the server's chain. If it refuses, it judges again with
 * all.
 */
final class RootTrustManager extends X509ExtendedTrustManager {
  private static final int MAX_CHAINS = 256;

  /** The DER is in ISO 8859-1, to be searched as text. */
  private record Root(String pem, String der) {}

  private interface Check {
    void with(X509ExtendedTrustManager pkix) throws CertificateException;
  }

  private final List<Root> roots = new ArrayList<>();
  private final Map<Set<String>, X509ExtendedTrustManager> byNames = new HashMap<>();
  private @Nullable X509ExtendedTrustManager withAllRoots;

  RootTrustManager(Collection<String> pems) {
    for (String pem : pems) {
      roots.add(new Root(pem, new String(HostTrust.decode(pem), ISO_8859_1)));
    }
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType, SSLEngine engine)
      throws CertificateException {
    check(chain, pkix -> pkix.checkServerTrusted(chain, authType, engine));
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType, Socket socket)
      throws CertificateException {
    check(chain, pkix -> pkix.checkServerTrusted(chain, authType, socket));
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType)
      throws CertificateException {
    check(chain, pkix -> pkix.checkServerTrusted(chain, authType));
  }

  private void check(X509Certificate[] chain, Check check) throws CertificateException {
    try {
      check.with(withRootsNamedIn(chain));
    } catch (CertificateException | RuntimeException _) { // the latter if no root was named
      check.with(withAllRoots()); // a name can be encoded in more than one way
    }
  }

  /** Subjects count too: PKIX ends a chain at its first root, which the JDK may distrust. */
  private synchronized X509ExtendedTrustManager withRootsNamedIn(X509Certificate[] chain) {
    Set<String> names = new HashSet<>();
    for (X509Certificate certificate : chain) {
      names.add(new String(certificate.getIssuerX500Principal().getEncoded(), ISO_8859_1));
      names.add(new String(certificate.getSubjectX500Principal().getEncoded(), ISO_8859_1));
    }
    if (byNames.size() > MAX_CHAINS) {
      byNames.clear();
    }
    return byNames.computeIfAbsent(
        names,
        _ ->
            pkix(
                roots.stream()
                    .filter(root -> names.stream().anyMatch(root.der::contains))
                    .toList()));
  }

  private synchronized X509ExtendedTrustManager withAllRoots() {
    if (withAllRoots == null) {
      withAllRoots = pkix(roots);
    }
    return withAllRoots;
  }

  private static X509ExtendedTrustManager pkix(List<Root> anchors) {
    try {
      KeyStore store = KeyStore.getInstance("JKS");
      store.load(null, null);
      for (Root root : anchors) {
        try {
          store.setCertificateEntry("trusted-" + store.size(), HostTrust.parse(root.pem));
        } catch (CertificateException _) {
          // One certificate that Java cannot parse must not disable the others.
        }
      }
      TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
      factory.init(store);
      return (X509ExtendedTrustManager) factory.getTrustManagers()[0];
    } catch (GeneralSecurityException | IOException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public X509Certificate[] getAcceptedIssuers() {
    return withAllRoots().getAcceptedIssuers();
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType, SSLEngine engine)
      throws CertificateException {
    checkClientTrusted(chain, authType);
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType, Socket socket)
      throws CertificateException {
    checkClientTrusted(chain, authType);
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType)
      throws CertificateException {
    throw new CertificateException("the gateway trusts no client's certificate");
  }
}
