package dev.berm.server.e2b;

import dev.berm.BermException;
import dev.berm.os.Diagnostics;
import dev.berm.server.HttpError;
import dev.berm.state.Json;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http.UriCompliance;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.SslConnectionFactory;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.jspecify.annotations.Nullable;

/** The HTTP server. Each request gets a thread of its own, in which it may wait. */
public final class HttpListener implements AutoCloseable {
  private static final int MAX_CONNECTIONS = 8192;
  private static final long IDLE_MILLIS = 120_000;

  /** Answers one request. */
  public interface Route {
    void serve(Exchange exchange) throws IOException, InterruptedException;
  }

  private final Server server;
  private final ServerConnector connector;
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Thread.ofPlatform().daemon().name("berm-request").factory());
  private final Route route;
  private final IntConsumer counter;
  private final Diagnostics diagnostics;
  private int busy;

  /** The counter gets the status of each response. */
  public HttpListener(
      InetSocketAddress address,
      Optional<SSLContext> tls,
      Route route,
      IntConsumer counter,
      Diagnostics diagnostics) {
    this(address, tls.map(HttpListener::factory).orElse(null), route, counter, diagnostics);
  }

  /** Serves only a client whose certificate the context accepts. */
  public static HttpListener withMutualTls(
      InetSocketAddress address, SSLContext context, Route route, Diagnostics diagnostics) {
    SslContextFactory.Server tls = factory(context);
    tls.setNeedClientAuth(true);
    tls.setIncludeProtocols("TLSv1.3");
    // The faster cipher under C1, which has no intrinsics for AES.
    tls.setIncludeCipherSuites("TLS_CHACHA20_POLY1305_SHA256");
    return new HttpListener(address, tls, route, _ -> {}, diagnostics);
  }

  private HttpListener(
      InetSocketAddress address,
      SslContextFactory.@Nullable Server tls,
      Route route,
      IntConsumer counter,
      Diagnostics diagnostics) {
    this.route = route;
    this.counter = counter;
    this.diagnostics = diagnostics;
    server = new Server(new QueuedThreadPool(64, 4));
    HttpConfiguration settings = new HttpConfiguration();
    settings.setSendServerVersion(false);
    settings.setSendDateHeader(false);
    settings.setRequestHeaderSize(32 << 10);
    settings.setMaxResponseHeaderSize(64 << 10);
    // No path names a file here, and some are passed on as they are.
    settings.setUriCompliance(UriCompliance.UNSAFE);
    settings.addCustomizer(new SecureRequestCustomizer(false));
    HttpConnectionFactory http = new HttpConnectionFactory(settings);
    connector =
        tls != null
            ? new ServerConnector(server, 1, 1, new SslConnectionFactory(tls, "http/1.1"), http)
            : new ServerConnector(server, 1, 1, http);
    connector.setHost(address.getAddress().getHostAddress());
    connector.setPort(address.getPort());
    connector.setIdleTimeout(IDLE_MILLIS);
    connector.setAcceptQueueSize(1024);
    server.addConnector(connector);
    server.addBean(new NetworkConnectionLimit(MAX_CONNECTIONS, server));
    server.setErrorHandler(this::refuseMalformed);
    server.setHandler(
        new Handler.Abstract.NonBlocking() {
          @Override
          public boolean handle(Request request, Response response, Callback callback) {
            request.addIdleTimeoutListener(_ -> false); // only a read or a write that waits is idle
            count(1);
            threads.execute(() -> serve(new Exchange(request, response, callback)));
            return true;
          }
        });
    try {
      server.start();
    } catch (Exception e) {
      close();
      String cause = Objects.requireNonNullElse(e.getCause(), e).getMessage();
      throw new BermException(
          "cannot listen at %s:%s: %s; choose another address or port"
              .formatted(address.getHostString(), address.getPort(), cause));
    }
  }

  private static SslContextFactory.Server factory(SSLContext context) {
    SslContextFactory.Server factory = new SslContextFactory.Server();
    factory.setSslContext(context);
    return factory;
  }

  private boolean refuseMalformed(Request request, Response response, Callback callback) {
    response.getHeaders().put("Content-Type", "application/json");
    int status = response.getStatus();
    String body = Json.write(Json.object("code", status, "message", HttpStatus.getMessage(status)));
    Content.Sink.write(response, true, body, callback);
    return true;
  }

  private void serve(Exchange exchange) {
    try {
      route.serve(exchange);
      exchange.finish();
    } catch (HttpError e) {
      exchange.refuse(e);
    } catch (BermException e) {
      diagnostics.report(e.getMessage());
      e.details().forEach(diagnostics::report);
      exchange.refuse(new HttpError(500, e.getMessage()));
    } catch (IOException | InterruptedException e) {
      exchange.refuse(new HttpError(400, "the request broke off: " + e.getMessage()));
    } catch (RuntimeException | Error e) {
      diagnostics.report(
          "internal error: %s at %s; please report it"
              .formatted(e, Stream.of(e.getStackTrace()).limit(3).toList()));
      exchange.refuse(new HttpError(500, "internal error; see the server's output"));
    } finally {
      counter.accept(exchange.status());
      count(-1);
    }
  }

  private synchronized void count(int change) {
    busy += change;
    notifyAll();
  }

  public int port() {
    return connector.getLocalPort();
  }

  /** Waits until no request is being answered, or for so long. */
  public synchronized void awaitQuiet(Duration timeout) throws InterruptedException {
    long end = System.nanoTime() + timeout.toNanos();
    while (busy > 0 && end - System.nanoTime() > 0) {
      TimeUnit.NANOSECONDS.timedWait(this, end - System.nanoTime());
    }
  }

  @Override
  public void close() {
    try {
      server.stop();
    } catch (Exception e) {
      diagnostics.report("cannot close the server's connections: " + e.getMessage());
    }
  }
}
