package dev.berm.server.e2b;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Quantity;
import dev.berm.server.ApiKeyStore;
import dev.berm.state.HostEnvironment;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Optional;
import javax.net.ssl.SSLContext;

/** Where the server listens, and with which certificate. */
public record ListenAddress(InetSocketAddress socket, Optional<SSLContext> tls) {
  public static final InetSocketAddress DEFAULT = parse("127.0.0.1:7421");
  private static final int SHORTEST_PUBLIC_KEY = 20;

  public static InetSocketAddress parse(String text) {
    int colon = text.lastIndexOf(':');
    try {
      String name = text.substring(0, Math.max(colon, 0));
      return new InetSocketAddress(
          InetAddress.ofLiteral(name.equals("localhost") ? "127.0.0.1" : name),
          Quantity.whole(text.substring(colon + 1), 0, 65535, "a port"));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          '"' + text + "\" is not an address and a port; write one like 127.0.0.1:7421", e);
    }
  }

  /** Beyond loopback, requires TLS unless the operator has waived it, and a long enough key. */
  public void requireProtection(HostEnvironment host, boolean allowPlainHttp) {
    if (socket.getAddress().isLoopbackAddress()) {
      return;
    }
    if (tls.isEmpty() && !allowPlainHttp) {
      throw new BermException(
          "beyond loopback, keys and files would travel in the clear; add --tls-cert and --tls-key, or --plain-http behind a proxy that does TLS");
    }
    if (host.variable(ApiKeyStore.VARIABLE)
        .filter(key -> key.length() < SHORTEST_PUBLIC_KEY)
        .isPresent()) {
      throw new BermException(
          "%s is short enough to be guessed; use %s characters or more, or unset it"
              .formatted(ApiKeyStore.VARIABLE, SHORTEST_PUBLIC_KEY));
    }
  }

  /** Reads PEM files: the chain, and a key with no password. */
  public static SSLContext readTls(FilePath chain, FilePath key) {
    try {
      return ((JdkSslContext)
              SslContextBuilder.forServer(chain.nio().toFile(), key.nio().toFile())
                  .sslProvider(SslProvider.JDK)
                  .build())
          .context();
    } catch (IOException | IllegalArgumentException e) {
      throw new BermException(
          "cannot use the certificate %s with the key %s: %s; give PEM files, the key in PKCS #8 and without a password"
              .formatted(chain, key, e.getMessage()));
    }
  }
}
