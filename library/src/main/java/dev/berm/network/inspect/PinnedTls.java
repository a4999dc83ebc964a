package dev.berm.network.inspect;

import java.io.IOException;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.HashMap;
import java.util.Map;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509ExtendedTrustManager;

/**
 * Mutual TLS between two parties, each of which accepts only the other's self-signed certificate.
 * Names, addresses and clocks play no part.
 */
public final class PinnedTls {
  /** Each holds one party's private key and certificate, and the other's certificate, as JSON. */
  public record Credentials(Map<String, Object> client, Map<String, Object> server) {}

  private static final String PEER = "peer";

  private PinnedTls() {}

  public static Credentials generate() {
    try {
      KeyPair clientKey = Certificates.newKey();
      KeyPair serverKey = Certificates.newKey();
      X509Certificate client = Certificates.selfSigned(clientKey);
      X509Certificate server = Certificates.selfSigned(serverKey);
      return new Credentials(
          describe(clientKey, client, server), describe(serverKey, server, client));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  private static Map<String, Object> describe(
      KeyPair key, X509Certificate own, X509Certificate peer) throws CertificateException {
    Map<String, Object> fields =
        new HashMap<>(
            CertificateAuthority.describe(
                new CertificateAuthority.Identity(key.getPrivate(), own)));
    fields.put(PEER, HostTrust.pem(peer));
    return fields;
  }

  /** Takes one half of {@link Credentials}. A server must also require a client's certificate. */
  public static SSLContext context(Map<String, Object> credentials) throws IOException {
    try {
      CertificateAuthority.Identity own = CertificateAuthority.identity(credentials);
      KeyStore store = KeyStore.getInstance("JKS");
      store.load(null, null);
      store.setKeyEntry("own", own.key(), new char[0], new Certificate[] {own.certificate()});
      KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
      keys.init(store, new char[0]);
      Pin peer = new Pin(HostTrust.parse(String.valueOf(credentials.get(PEER))));
      SSLContext context = SSLContext.getInstance("TLSv1.3");
      context.init(keys.getKeyManagers(), new TrustManager[] {peer}, null);
      return context;
    } catch (GeneralSecurityException | IllegalArgumentException e) {
      throw new IOException("a key or a certificate is damaged", e);
    }
  }

  /** The JDK would add its check of the host's name to a plain X509TrustManager. */
  private static final class Pin extends X509ExtendedTrustManager {
    private final X509Certificate pinned;

    Pin(X509Certificate pinned) {
      this.pinned = pinned;
    }

    private void check(X509Certificate[] chain) throws CertificateException {
      if (!pinned.equals(chain[0])) {
        throw new CertificateException("the peer's certificate is not the pinned one");
      }
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type)
        throws CertificateException {
      check(chain);
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type, Socket socket)
        throws CertificateException {
      check(chain);
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type, SSLEngine engine)
        throws CertificateException {
      check(chain);
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type)
        throws CertificateException {
      check(chain);
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type, Socket socket)
        throws CertificateException {
      check(chain);
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type, SSLEngine engine)
        throws CertificateException {
      check(chain);
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
      return new X509Certificate[0];
    }
  }
}
