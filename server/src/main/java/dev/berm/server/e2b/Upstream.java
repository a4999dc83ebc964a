package dev.berm.server.e2b;

import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import dev.berm.core.os.Sockets;
import dev.berm.server.PodAuthentication;
import dev.berm.server.SandboxRegistry;
import java.io.IOException;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketTimeoutException;
import javax.net.ssl.SSLSocket;

/** The far connection of a proxied request. One thread may read it while another writes. */
sealed interface Upstream {
  int NO_TIMEOUT = -1;

  /** Returns 0 at the end. */
  int read(byte[] into, int timeoutMillis) throws IOException;

  void write(byte[] bytes, int length) throws IOException;

  default void write(byte[] bytes) throws IOException {
    write(bytes, bytes.length);
  }

  /** Ends both directions, which wakes the threads that wait on them. */
  void shutdown();

  void close();

  /** To a port inside a sandbox. */
  record ToPort(Fd socket) implements Upstream {
    @Override
    public int read(byte[] into, int timeoutMillis) throws IOException {
      if (timeoutMillis != NO_TIMEOUT && !Poll.one(socket, Poll.READ, timeoutMillis)) {
        throw new SocketTimeoutException();
      }
      return socket.read(into, 0, into.length);
    }

    @Override
    public void write(byte[] bytes, int length) throws IOException {
      socket.write(bytes, 0, length);
    }

    @Override
    public void shutdown() {
      Sockets.end(socket);
    }

    @Override
    public void close() {
      socket.close();
    }
  }

  /**
   * To a pod's supervisor. Only {@code tcp} is closed: SSLSocket.close waits for a blocked write.
   */
  record ToPod(Socket tcp, Socket stream) implements Upstream {
    private static final int CONNECT_MILLIS = 5000;
    private static final int HANDSHAKE_MILLIS = 30_000;

    static ToPod connect(SandboxRegistry.Remote pod) throws IOException {
      Socket tcp = new Socket(Proxy.NO_PROXY);
      try {
        tcp.setTcpNoDelay(true);
        tcp.connect(pod.address(), CONNECT_MILLIS);
        if (!(pod.authentication() instanceof PodAuthentication.MutualTls keys)) {
          return new ToPod(tcp, tcp);
        }
        String host = pod.address().getAddress().getHostAddress();
        SSLSocket tls =
            (SSLSocket)
                keys.context().getSocketFactory().createSocket(tcp, host, tcp.getPort(), true);
        tls.setSoTimeout(HANDSHAKE_MILLIS);
        tls.startHandshake();
        return new ToPod(tcp, tls);
      } catch (IOException | RuntimeException e) {
        tcp.close();
        throw e;
      }
    }

    @Override
    public int read(byte[] into, int timeoutMillis) throws IOException {
      stream.setSoTimeout(Math.max(timeoutMillis, 0));
      return Math.max(stream.getInputStream().read(into), 0);
    }

    @Override
    public void write(byte[] bytes, int length) throws IOException {
      stream.getOutputStream().write(bytes, 0, length);
    }

    @Override
    public void shutdown() {
      try {
        tcp.shutdownInput();
        tcp.shutdownOutput();
      } catch (IOException _) {
        // It has ended already.
      }
    }

    @Override
    public void close() {
      try {
        tcp.close();
      } catch (IOException _) {
        // close(2) releases the descriptor whatever it returns.
      }
    }
  }
}
