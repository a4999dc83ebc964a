package dev.berm.server.e2b;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.core.os.Sockets;
import dev.berm.network.inspect.PinnedTls;
import dev.berm.server.HttpError;
import dev.berm.server.PodAuthentication;
import dev.berm.server.SandboxRegistry;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A server's proxy and a pod's listener, on loopback. */
@Timeout(120)
class PodConnectionTest {
  private static final InetSocketAddress ANY = at(0);
  private static final PinnedTls.Credentials KEYS = PinnedTls.generate();
  private static final PinnedTls.Credentials OTHER_PODS = PinnedTls.generate();

  private final List<AutoCloseable> opened = new ArrayList<>();
  private final List<String> served = new CopyOnWriteArrayList<>();

  @AfterEach
  void close() throws Exception {
    for (AutoCloseable each : opened) {
      each.close();
    }
  }

  private static InetSocketAddress at(int port) {
    return new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), port);
  }

  private void echo(Exchange exchange) throws IOException {
    served.add(exchange.header(PodAuthentication.SharedSecret.HEADER).orElse("no secret"));
    byte[] body = exchange.body().readAllBytes();
    exchange.begin(200, "text/plain");
    exchange.write(ByteBuffer.wrap(body));
    if (exchange.line().endsWith("/broken")) {
      throw HttpError.gone();
    }
  }

  private int port(HttpListener listener) {
    opened.add(listener);
    return listener.port();
  }

  private int plain(HttpListener.Route route) {
    return port(new HttpListener(ANY, Optional.empty(), route, _ -> {}, _ -> {}));
  }

  private int pod(Map<String, Object> keys, HttpListener.Route route) throws IOException {
    return port(HttpListener.withMutualTls(ANY, PinnedTls.context(keys), route, _ -> {}));
  }

  private int server(int pod, Map<String, Object> keys) throws IOException {
    SSLContext context = PinnedTls.context(keys);
    return server(pod, (PodAuthentication.MutualTls) () -> context);
  }

  private int server(int pod, PodAuthentication keys) {
    SandboxRegistry.Remote remote = new SandboxRegistry.Remote(at(pod), keys);
    return plain(exchange -> ReverseProxy.toPod(exchange, remote, 80));
  }

  /** Another party's key, with a pin that accepts the real peer. */
  private static Map<String, Object> posing(Map<String, Object> own, Map<String, Object> real) {
    Map<String, Object> keys = new HashMap<>(own);
    keys.put("peer", real.get("peer"));
    return keys;
  }

  private static HttpResponse<byte[]> post(HttpClient.Builder settings, String url, byte[] body)
      throws Exception {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(url))
            .POST(HttpRequest.BodyPublishers.ofByteArray(body))
            .build();
    try (HttpClient client = settings.version(HttpClient.Version.HTTP_1_1).build()) {
      return client.send(request, HttpResponse.BodyHandlers.ofByteArray());
    }
  }

  private static HttpResponse<byte[]> post(int port, String path, byte[] body) throws Exception {
    return post(HttpClient.newBuilder(), "http://127.0.0.1:" + port + path, body);
  }

  private static int status(int port) throws Exception {
    return post(port, "/", new byte[1]).statusCode();
  }

  @Test
  void bodiesPassWholeAndOneThatBreaksOffIsAnError() throws Exception {
    int server = server(pod(KEYS.server(), this::echo), KEYS.client());
    byte[] body = new byte[1 << 20];
    new Random(1).nextBytes(body);
    assertThat(post(server, "/", body).body()).isEqualTo(body);
    assertThatThrownBy(() -> post(server, "/broken", body)).isInstanceOf(IOException.class);
  }

  @Test
  void aPodServesOnlyItsServersKey() throws Exception {
    int pod = pod(KEYS.server(), this::echo);
    assertThat(status(server(pod, posing(OTHER_PODS.client(), KEYS.client())))).isEqualTo(502);
    assertThat(status(server(pod, posing(KEYS.server(), KEYS.client())))).isEqualTo(502);
    assertThat(status(server(pod, new PodAuthentication.SharedSecret("plain")))).isEqualTo(502);
    assertThatThrownBy(() ->
            post(
                HttpClient.newBuilder().sslContext(withoutKey()),
                "https://127.0.0.1:" + pod,
                new byte[1]))
        .isInstanceOf(IOException.class);
    assertThat(served).isEmpty();
    assertThat(status(server(pod, KEYS.client()))).isEqualTo(200);
  }

  private static SSLContext withoutKey() throws Exception {
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, InsecureTrustManagerFactory.INSTANCE.getTrustManagers(), null);
    return context;
  }

  @Test
  void whateverElseHasThePodsAddressGetsNoRequest() throws Exception {
    int otherPod = pod(posing(OTHER_PODS.server(), KEYS.server()), this::echo);
    int plain = plain(this::echo);
    assertThat(status(server(otherPod, KEYS.client()))).isEqualTo(502);
    assertThat(status(server(plain, KEYS.client()))).isEqualTo(502);
    assertThat(served).isEmpty();
    assertThat(status(server(otherPod, posing(KEYS.client(), OTHER_PODS.client())))).isEqualTo(200);
  }

  @Test
  void aPodOfTheFirstReleaseGetsItsSecretInPlainHttp() throws Exception {
    assertThat(status(server(plain(this::echo), new PodAuthentication.SharedSecret("made-up"))))
        .isEqualTo(200);
    assertThat(served).containsExactly("made-up");
  }

  @Test
  void aWebSocketPassesThroughBothProxiesUntilItsClientCloses() throws Exception {
    try (ServerSocket inside = new ServerSocket(0, 1, ANY.getAddress())) {
      FutureTask<Long> echoed =
          new FutureTask<>(() -> {
            try (Socket socket = inside.accept()) {
              head(socket.getInputStream());
              send(socket, "HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n");
              return socket.getInputStream().transferTo(socket.getOutputStream());
            }
          });
      Thread.ofPlatform().daemon().start(echoed);
      InetSocketAddress port = at(inside.getLocalPort());
      int pod =
          pod(
              KEYS.server(),
              exchange ->
                  ReverseProxy.toPort(
                      exchange, Sockets.connect(Sockets.tcp(port.getAddress()), port, 30_000)));
      try (Socket client = new Socket(ANY.getAddress(), server(pod, KEYS.client()))) {
        send(
            client,
            "GET / HTTP/1.1\r\nHost: test\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n");
        assertThat(head(client.getInputStream())).startsWith("HTTP/1.1 101");
        for (String frame : List.of("one", "two")) {
          send(client, frame);
          assertThat(client.getInputStream().readNBytes(3)).asString(ISO_8859_1).isEqualTo(frame);
        }
      }
      assertThat(echoed.get()).isEqualTo(6);
    }
  }

  private static void send(Socket socket, String text) throws IOException {
    socket.getOutputStream().write(text.getBytes(ISO_8859_1));
  }

  private static String head(InputStream input) throws IOException {
    StringBuilder head = new StringBuilder();
    while (head.indexOf("\r\n\r\n") < 0) {
      int next = input.read();
      assertThat(next).isNotNegative();
      head.append((char) next);
    }
    return head.toString();
  }
}
