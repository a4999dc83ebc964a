package dev.berm.harness;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;

/** A test's own TCP server, for when the exact bytes matter. */
public final class RawServer implements AutoCloseable {
  public interface Handler {
    void serve(Socket socket) throws Exception;
  }

  private final ServerSocket listener;
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Thread.ofPlatform().daemon().factory());

  public RawServer(String address, int port, Handler handler) throws IOException {
    this(new ServerSocket(), address, port, handler);
  }

  public RawServer(ServerSocket listener, String address, int port, Handler handler)
      throws IOException {
    this.listener = listener;
    listener.setReuseAddress(true);
    listener.bind(new InetSocketAddress(InetAddress.ofLiteral(address), port), 4096);
    threads.execute(() -> {
      while (!listener.isClosed()) {
        serveOne(handler);
      }
    });
  }

  /** A failure here is seen by the client, which is what the tests look at. */
  private Optional<Future<?>> serveOne(Handler handler) {
    try {
      Socket socket = listener.accept();
      return Optional.of(
          threads.submit(() -> {
            try (socket) {
              handler.serve(socket);
              return null;
            }
          }));
    } catch (IOException | RejectedExecutionException closed) {
      return Optional.empty();
    }
  }

  /** Reads a request's line and headers, or whatever comes before the end. */
  public static String head(Socket socket) throws IOException {
    StringBuilder head = new StringBuilder();
    for (int next; head.indexOf("\r\n\r\n") < 0 && (next = socket.getInputStream().read()) >= 0; ) {
      head.append((char) next);
    }
    return head.toString();
  }

  public static void send(Socket socket, String text) throws IOException {
    socket.getOutputStream().write(text.getBytes(ISO_8859_1));
    socket.getOutputStream().flush();
  }

  public static String chunk(String text) {
    return Integer.toHexString(text.length()) + "\r\n" + text + "\r\n";
  }

  public int port() {
    return listener.getLocalPort();
  }

  @Override
  public void close() throws IOException {
    listener.close();
    threads.shutdownNow();
  }
}
