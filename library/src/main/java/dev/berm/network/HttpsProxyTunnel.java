package dev.berm.network;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.core.gateway.AddressFamily;
import dev.berm.core.os.Fd;
import dev.berm.core.os.Sockets;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.network.inspect.HostTrust;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;

/** A TLS connection to a proxy, offered as a plain socket so that the gateway can relay it. */
final class HttpsProxyTunnel {
  private HttpsProxyTunnel() {}

  static Fd open(Endpoint proxy, HostTrust trust, int millis) throws IOException {
    SSLSocket far = verifyingSocket(proxy.host(), trust);
    InetAddress loopback = AddressFamily.V4.loopback();
    try (ServerSocket listener = new ServerSocket(0, 1, loopback)) {
      far.connect(new InetSocketAddress(proxy.host().bare(), proxy.port()), millis);
      far.setTcpNoDelay(true);
      far.setSoTimeout(millis);
      far.startHandshake();
      far.setSoTimeout(0);
      Fd offered =
          Sockets.connect(
              Sockets.tcp(loopback),
              new InetSocketAddress(loopback, listener.getLocalPort()),
              millis);
      Socket near = listener.accept();
      if (!near.getRemoteSocketAddress().equals(Sockets.localAddress(offered))) {
        near.close();
        offered.close();
        throw new IOException("another program on this machine got in between");
      }
      near.setTcpNoDelay(true);
      AtomicInteger directions = new AtomicInteger(2);
      Thread.ofPlatform().daemon().start(new FutureTask<>(() -> copy(near, far, directions)));
      Thread.ofPlatform().daemon().start(new FutureTask<>(() -> copy(far, near, directions)));
      return offered;
    } catch (IOException e) {
      far.close();
      throw e;
    }
  }

  private static SSLSocket verifyingSocket(HostName server, HostTrust trust) throws IOException {
    try {
      SSLContext context = SSLContext.getInstance("TLS");
      trust.requireRoots();
      context.init(null, new TrustManager[] {trust.manager()}, null);
      SSLSocket socket = (SSLSocket) context.getSocketFactory().createSocket();
      SSLParameters parameters = socket.getSSLParameters();
      parameters.setEndpointIdentificationAlgorithm("HTTPS");
      if (server.address().isEmpty()) {
        parameters.setServerNames(List.of(new SNIHostName(server.toString().getBytes(US_ASCII))));
      }
      socket.setSSLParameters(parameters);
      return socket;
    } catch (GeneralSecurityException e) {
      throw new IOException(e);
    }
  }

  /** The sockets close when both directions have ended, or with a reset when one fails. */
  private static long copy(Socket from, Socket to, AtomicInteger directions) throws IOException {
    try {
      long count = from.getInputStream().transferTo(to.getOutputStream());
      to.shutdownOutput();
      return count;
    } catch (IOException e) {
      directions.set(1);
      to.setSoLinger(true, 0);
      throw e;
    } finally {
      if (directions.decrementAndGet() <= 0) {
        try (from) {
          to.close();
        }
      }
    }
  }
}
