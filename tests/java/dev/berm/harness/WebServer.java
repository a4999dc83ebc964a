package dev.berm.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javax.net.ssl.SSLContext;

/** A test's own HTTP server, which remembers what it was asked. */
public final class WebServer implements AutoCloseable {
  /** The address of allowed.test and other.test inside the tests' namespace. */
  public static final String PUBLIC = "11.22.33.44";

  public static final String LOOPBACK = "127.0.0.1";

  private final HttpServer server;
  private final ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
  private final List<String> requests = new CopyOnWriteArrayList<>();

  /** Answers every request with "hello". Port 0 takes a free one. */
  public WebServer(String address, int port) throws IOException {
    this(
        address,
        port,
        exchange -> {
          exchange.sendResponseHeaders(200, 5);
          exchange.getResponseBody().write("hello".getBytes(UTF_8));
        });
  }

  public WebServer(String address, int port, HttpHandler handler) throws IOException {
    this(
        HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral(address), port), 4096),
        handler);
  }

  public static WebServer secure(String address, int port, SSLContext tls, HttpHandler handler)
      throws IOException {
    HttpsServer server =
        HttpsServer.create(new InetSocketAddress(InetAddress.ofLiteral(address), port), 4096);
    server.setHttpsConfigurator(new HttpsConfigurator(tls));
    return new WebServer(server, handler);
  }

  private WebServer(HttpServer server, HttpHandler handler) {
    this.server = server;
    server.setExecutor(threads);
    server.createContext(
        "/",
        exchange -> {
          try (exchange) {
            requests.add(exchange.getRequestMethod() + " " + exchange.getRequestURI());
            handler.handle(exchange);
          }
        });
    server.start();
  }

  public int port() {
    return server.getAddress().getPort();
  }

  /** Such as "GET /path". */
  public List<String> requests() {
    return List.copyOf(requests);
  }

  @Override
  public void close() {
    server.stop(0);
    threads.shutdownNow();
  }
}
