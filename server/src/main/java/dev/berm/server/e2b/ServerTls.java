package dev.berm.server.e2b;

import dev.berm.BermException;
import dev.berm.core.os.FilePath;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.IOException;
import javax.net.ssl.SSLContext;

/** The server's own certificate. */
public final class ServerTls {
  private ServerTls() {}

  /** From PEM files: the chain, and a key with no password. */
  public static SSLContext read(FilePath chain, FilePath key) {
    try {
      return ((JdkSslContext)
              SslContextBuilder.forServer(chain.nio().toFile(), key.nio().toFile())
                  .sslProvider(SslProvider.JDK)
                  .build())
          .context();
    } catch (IOException | IllegalArgumentException e) {
      throw new BermException(
          "cannot use the certificate "
              + chain
              + " with the key "
              + key
              + ": "
              + e.getMessage()
              + "; give PEM files, the key in PKCS #8 and without a password");
    }
  }
}
