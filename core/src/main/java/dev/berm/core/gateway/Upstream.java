package dev.berm.core.gateway;

import dev.berm.core.os.Fd;
import dev.berm.core.rules.Endpoint;
import java.io.IOException;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;

/** Chooses the proxy, if any, through which the user's machine reaches an endpoint. */
public interface Upstream {
  interface Proxy {
    /** Takes the server's checked addresses, and returns a socket that acts as the server's. */
    Fd connect(List<InetAddress> addresses) throws IOException;
  }

  Optional<Proxy> proxyFor(Endpoint to, boolean plainHttp);
}
