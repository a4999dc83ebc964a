package dev.berm.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.BeforeEach;

/** What the tests of request rules, secrets and opened TLS share. */
public abstract class GatewayFixture extends KernelFixture {
  public static final String SECRET = "made-up-secret-7f3a9c1e5b";
  public static final String ALLOW = "[network]\nallow = [\"allowed.test\", \"other.test\"]\n";
  public static final String OPEN_RULE = "[[network.http]]\nhost = \"allowed.test\"\n";
  public static final String TOKEN = "[[secrets]]\nenv = \"TOKEN\"\nhosts = [\"allowed.test\"]\n";

  /** The headers of each request that reached {@link #echo}. */
  public final List<Headers> received = new CopyOnWriteArrayList<>();

  public TestAuthority authority;

  public String[] serverNames() {
    return new String[] {"allowed.test", "other.test", "localhost"};
  }

  @BeforeEach
  public void makeAuthority() throws Exception {
    authority = TestAuthority.create(this, serverNames()).trustedBy(this);
    env.put("TOKEN", SECRET);
  }

  /** Writes the user's own policy. */
  public void policy(String... parts) throws IOException {
    write("~/.config/berm/config.toml", String.join("", parts));
  }

  public WebServer http(HttpHandler handler) throws IOException {
    return closing(new WebServer(WebServer.PUBLIC, 80, handler));
  }

  public WebServer https(HttpHandler handler) throws IOException {
    return closing(WebServer.secure(WebServer.PUBLIC, 443, authority.server(), handler));
  }

  public RawServer rawTls(RawServer.Handler handler) throws IOException {
    return closing(
        new RawServer(
            authority.server().getServerSocketFactory().createServerSocket(),
            WebServer.PUBLIC,
            443,
            handler));
  }

  /** Answers with the method, the target and the body. */
  public void echo(HttpExchange exchange) throws IOException {
    received.add(exchange.getRequestHeaders());
    String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
    reply(
        exchange,
        (exchange.getRequestMethod() + " " + exchange.getRequestURI() + " " + body).strip());
  }

  public static void reply(HttpExchange exchange, String text) throws IOException {
    boolean head = exchange.getRequestMethod().equals("HEAD");
    exchange.sendResponseHeaders(200, head ? -1 : text.length());
    exchange.getResponseBody().write(head ? new byte[0] : text.getBytes(UTF_8));
  }

  /** A script that sends exactly these bytes to port 80, and prints all that comes back. */
  public String sendRaw(String bytes) throws IOException {
    write("request", bytes);
    write(
        "send.py",
        """
        import socket, sys
        connection = socket.create_connection(("allowed.test", 80))
        connection.sendall(open("request", "rb").read())
        connection.shutdown(socket.SHUT_WR)
        try:
            while data := connection.recv(65536):
                sys.stdout.buffer.write(data)
        except ConnectionResetError:
            print("reset")
        """);
    return "python3 send.py";
  }

  /**
   * Commands that print the body at a URL, in each client that has its own idea of whom to trust.
   */
  public List<String> clients(String url) throws IOException {
    write(
        "Get.java",
        """
        import java.net.http.*;
        class Get {
          public static void main(String[] a) throws Exception {
            var request = HttpRequest.newBuilder(java.net.URI.create(a[0])).build();
            System.out.println(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
          }
        }
        """);
    return List.of(
        "curl -sS " + url,
        "env -i curl -sS " + url,
        "java Get.java " + url,
        "node -e 'fetch(process.argv[1]).then(r => r.text()).then(console.log)' " + url,
        "python3 -c 'import ssl, sys, urllib.request as u; c = ssl.create_default_context(); c.verify_flags |= ssl.VERIFY_X509_STRICT;"
            + " print(u.urlopen(sys.argv[1], context=c).read().decode())' "
            + url);
  }
}
