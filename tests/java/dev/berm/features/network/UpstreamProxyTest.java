package dev.berm.features.network;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.OsText;
import dev.berm.harness.CommandResult;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RawServer;
import dev.berm.harness.TestAuthority;
import dev.berm.harness.User;
import dev.berm.harness.WebServer;
import java.io.DataInputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A host that needs a company proxy, with a password and an authority of its own. */
@OneUser(User.ROOT)
class UpstreamProxyTest extends GatewayFixture {
  private static final String PASSWORD = "made%40up+pass";

  private final List<String> tunnels = new CopyOnWriteArrayList<>();
  private final List<String> forwarded = new CopyOnWriteArrayList<>();

  /**
   * It knows one name that the host cannot resolve, tunnels only to port 443, and sends everything
   * to the test's servers.
   */
  private void proxy(Socket client) throws Exception {
    String head = RawServer.head(client);
    if (!head.contains(
        "Proxy-Authorization: Basic "
            + Base64.getEncoder().encodeToString("me:made@up+pass".getBytes(UTF_8)))) {
      RawServer.send(client, "HTTP/1.1 407 No\r\n\r\n");
      return;
    }
    String target = OsText.split(head, ' ').get(1);
    tunnels.add(target);
    if (!head.startsWith("CONNECT")) {
      forward(client, head);
    } else if (target.endsWith(":443")) {
      RawServer.send(client, "HTTP/1.1 200 OK\r\n\r\n");
      relay(client, 443);
    } else {
      RawServer.send(client, "HTTP/1.1 403 No\r\n\r\n");
    }
  }

  /** It answers for the server, and keeps the connection open whatever it is asked. */
  private void forward(Socket client, String first) throws Exception {
    for (String head = first; !head.isEmpty(); ) {
      RawServer.send(client, head.contains("Expect: 100") ? "HTTP/1.1 100 Continue\r\n\r\n" : "");
      String body =
          head.contains("chunked")
              ? RawServer.head(client).lines().toList().get(1)
              : head.contains("Content-Length: 4")
                  ? new String(client.getInputStream().readNBytes(4), UTF_8)
                  : "";
      List<String> words = OsText.split(head, ' ');
      String text = (words.get(0) + " " + URI.create(words.get(1)).getPath() + " " + body).strip();
      forwarded.add(head);
      RawServer.send(
          client,
          "HTTP/1.1 200 OK\r\nConnection: keep-alive\r\nContent-Length: "
              + text.length()
              + "\r\n\r\n"
              + text);
      head = RawServer.head(client);
      if (!head.isEmpty()) {
        tunnels.add(OsText.split(head, ' ').get(1));
      }
    }
  }

  /** SOCKS 5 with a login, or SOCKS 4. */
  private void socks(Socket client) throws Exception {
    DataInputStream in = new DataInputStream(client.getInputStream());
    int port;
    if (in.read() == 4) {
      in.skipNBytes(1);
      port = in.readUnsignedShort();
      tunnels.add("4 " + InetAddress.getByAddress(in.readNBytes(4)).getHostAddress() + ":" + port);
      in.skipNBytes(1);
      RawServer.send(client, "\0Z\0\0\0\0\0\0");
    } else {
      in.skipNBytes(in.read());
      RawServer.send(client, "\5\2");
      in.skipNBytes(1);
      String login =
          new String(in.readNBytes(in.read()), UTF_8) + new String(in.readNBytes(in.read()), UTF_8);
      RawServer.send(client, login.equals("memade@up+pass") ? "\1\0" : "\1\1");
      in.skipNBytes(3);
      String host =
          in.read() == 3
              ? new String(in.readNBytes(in.read()), UTF_8)
              : InetAddress.getByAddress(in.readNBytes(4)).getHostAddress();
      port = in.readUnsignedShort();
      tunnels.add("5 " + host + ":" + port);
      RawServer.send(client, "\5\0\0\1\0\0\0\0\0\0");
    }
    relay(client, port);
  }

  private static void relay(Socket client, int port) throws Exception {
    try (Socket server = new Socket(InetAddress.ofLiteral(WebServer.PUBLIC), port)) {

      Thread.startVirtualThread(
          new FutureTask<>(() -> {
            server.getInputStream().transferTo(client.getOutputStream());
            client.shutdownOutput();
            return null;
          }));
      client.getInputStream().transferTo(server.getOutputStream());
    }
  }

  @BeforeEach
  void startProxy() throws Exception {
    authority =
        TestAuthority.create(this, "allowed.test", "other.test", "outside.test", "localhost")
            .trustedBy(this);
    https(this::echo);
    env.put(
        "HTTPS_PROXY",
        "http://me:"
            + PASSWORD
            + "@127.0.0.1:"
            + closing(new RawServer(WebServer.LOOPBACK, 0, this::proxy)).port());
  }

  @Test
  void allowedTrafficGoesThroughItAndThePasswordStaysOutside() throws Exception {
    policy(ALLOW, TOKEN);
    String script =
        "curl -sS -H \"Authorization: $TOKEN\" https://outside.test/a https://allowed.test/b; env; cat /proc/[0-9]*/environ; true";
    CommandResult result = confined(script, "--allow-host", "outside.test");
    assertThat(result.ok()).startsWith("GET /aGET /b");
    assertThat(tunnels).containsExactly("outside.test:443", "allowed.test:443");
    assertThat(received.getLast().getFirst("Authorization")).isEqualTo(SECRET);
    assertThat(result + berm("log", "--json").ok() + berm("plan").ok())
        .doesNotContain("up+pass")
        .contains("through the proxy 127.0.0.1");
  }

  @Test
  void refusedHostsNeverReachIt() throws Exception {
    confined("curl -sS https://outside.test", "--allow-host", "allowed.test")
        .failsWith("--allow-host outside.test");
    confined("curl -sS https://private.test", "--allow-host", "private.test")
        .failsWith("--allow-private");
    assertThat(tunnels).isEmpty();
  }

  @Test
  void noProxyAndHostPortsGoDirectly() throws Exception {
    policy(ALLOW);
    env.put("NO_PROXY", "10.0.0.0/8, .other.test,junk here");
    int port = closing(new WebServer(WebServer.LOOPBACK, 0)).port();
    assertThat(
            confined(
                    "curl -sS https://other.test/a https://allowed.test/b localhost:" + port,
                    "--host-port",
                    "" + port)
                .ok())
        .isEqualTo("GET /aGET /bhello");
    assertThat(tunnels).containsExactly("allowed.test:443");
  }

  @Test
  void itMayItselfSpeakTls() throws Exception {
    RawServer secure =
        closing(
            new RawServer(
                authority.server().getServerSocketFactory().createServerSocket(),
                WebServer.LOOPBACK,
                0,
                this::proxy));
    env.put("HTTPS_PROXY", "https://me:" + PASSWORD + "@localhost:" + secure.port());
    policy(ALLOW, OPEN_RULE);
    assertThat(confined("curl -sS https://other.test/a https://allowed.test/b").ok())
        .isEqualTo("GET /aGET /b");
    env.remove("SSL_CERT_FILE");
    confined("curl -ksS https://other.test").failsWith("cannot be reached");
    assertThat(tunnels).containsExactly("other.test:443", "allowed.test:443");
  }

  @Test
  void itsFaultsAreExplainedWithoutThePassword() throws Exception {
    policy(ALLOW);
    env.put("HTTPS_PROXY", env.get("HTTPS_PROXY").replace("me:", "you:"));
    assertThat(
            confined("curl -sS https://allowed.test")
                .failsWith("407", "check the user and password")
                .err())
        .doesNotContain("up+pass");
    env.put("http_proxy", env.get("HTTPS_PROXY"));
    confined("curl -fsS http://allowed.test")
        .failsWith("in http_proxy", "check the user and password");
    env.put("HTTPS_PROXY", env.get("HTTPS_PROXY").replace("http:", "ftp:"));
    assertThat(confined("true").isRefused("HTTPS_PROXY").err()).doesNotContain("up+pass");
  }

  @Test
  void eachVariableMeansWhatItMeansToCurl() throws Exception {
    http(this::echo);
    closing(new WebServer(WebServer.PUBLIC, 8080, this::echo));
    policy(ALLOW, TOKEN);
    String web = env.remove("HTTPS_PROXY");
    String socks = "127.0.0.1:" + closing(new RawServer(WebServer.LOOPBACK, 0, this::socks)).port();
    String script =
        "curl -sS http://other.test/a http://other.test/b https://other.test/c http://other.test:8080/d"
            + " && printf body | curl -sST - http://other.test/e";
    for (Map<String, String> variables :
        List.of(
            Map.of("http_proxy", web),
            Map.of("ALL_PROXY", web),
            Map.of("https_proxy", web, "HTTP_PROXY", web),
            Map.of(
                "all_proxy",
                "socks5h://me:" + PASSWORD + "@" + socks,
                "HTTPS_PROXY",
                "socks4://" + socks))) {
      env.putAll(variables);
      String output = unconfined(script).ok();
      List<String> seen = List.copyOf(tunnels);
      tunnels.clear();
      assertThat(confined(script, "--allow-host", "other.test:8080").ok()).isEqualTo(output);
      assertThat(tunnels).as("%s", variables).isNotEmpty().containsExactlyElementsOf(seen);
      tunnels.clear();
      env.keySet().removeAll(variables.keySet());
    }
  }

  @Test
  void plainHttpIsForwardedOneRequestAtATimeAlsoWhenItIsOpened() throws Exception {
    env.put("http_proxy", env.get("HTTPS_PROXY"));
    policy(ALLOW);
    String first =
        "POST /a HTTP/1.1\r\nHost: allowed.test\r\nUpgrade: h2c\r\nContent-Length: 4\r\n\r\nbody";
    assertThat(confined(sendRaw(first + "junk\r\nGET http://outside.test/ HTTP/1.1\r\n\r\n")).ok())
        .endsWith("POST /a body");
    policy(ALLOW, TOKEN, "plain_http = true\n");
    assertThat(
            confined(
                    "curl -sSH \"Authorization: $TOKEN\" http://allowed.test/b http://allowed.test/c")
                .ok())
        .isEqualTo("GET /bGET /c");
    assertThat(forwarded.getLast()).contains(SECRET);
    assertThat(tunnels)
        .containsExactly("http://allowed.test/a", "http://allowed.test/b", "http://allowed.test/c");
  }
}
