package dev.berm.network;

import dev.berm.address.Endpoint;
import dev.berm.sys.Fd;
import dev.berm.sys.Rights;
import dev.berm.sys.Sockets;
import dev.berm.tls.HostTrust;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLSocket;

/** A TLS connection to a proxy, offered as a plain socket so that the gateway can relay it. */
final class TlsBridge {
  private final SSLSocket far;
  private final Fd near;

  private TlsBridge(SSLSocket far, Fd near) {
    this.far = far;
    this.near = near;
  }

  static Fd open(String name, Endpoint proxy, HostTrust trust, int millis) throws IOException {
    SSLSocket far = (SSLSocket) trust.context().getSocketFactory().createSocket();
    try {
      far.connect(new InetSocketAddress(name, proxy.port()), millis);
      far.setTcpNoDelay(true);
      far.setSSLParameters(HostTrust.verifying(far.getSSLParameters(), proxy.host()));
      far.setSoTimeout(millis);
      far.startHandshake();
      far.setSoTimeout(0);
      Fd.Pair pair = Rights.socketPair();
      pair.first().setNonBlocking();
      Thread.ofPlatform().daemon().start(new TlsBridge(far, pair.second())::run);
      return pair.first();
    } catch (IOException e) {
      far.close();
      throw e;
    }
  }

  private void run() {
    CompletableFuture<Boolean> sent =
        CompletableFuture.supplyAsync(this::send, task -> Thread.ofPlatform().daemon().start(task));
    byte[] piece = new byte[1 << 14];
    try (far) {
      for (int count; (count = far.getInputStream().read(piece)) >= 0; ) {
        near.write(piece, 0, count);
      }
      Sockets.endOutput(near);
      sent.join();
    } catch (IOException e) {
      Sockets.end(near);
      sent.join();
    } finally {
      near.close();
    }
  }

  private boolean send() {
    byte[] piece = new byte[1 << 14];
    try {
      for (int count; (count = near.read(piece, 0, piece.length)) > 0; ) {
        far.getOutputStream().write(piece, 0, count);
      }
      far.shutdownOutput();
      return true;
    } catch (IOException e) {
      Sockets.end(near);
      return false;
    }
  }
}
