package dev.berm.server;

import java.io.IOException;
import javax.net.ssl.SSLContext;

/** How a server and one pod know each other. The pod's spec decides, so no peer can downgrade. */
public sealed interface PodAuthentication {
  /** Asked at each connection, since the keys are read only when they are first needed. */
  non-sealed interface MutualTls extends PodAuthentication {
    SSLContext context() throws IOException;
  }

  /** A pod that Berm 0.1.0 made takes only plain HTTP, with its secret in a header. */
  record SharedSecret(String secret) implements PodAuthentication {
    public static final String HEADER = "Berm-Pod-Secret";
  }
}
