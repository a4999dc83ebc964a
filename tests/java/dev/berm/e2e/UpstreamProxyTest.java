package dev.berm.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.text.OsText;
import java.net.InetAddress;
import java.net.Socket;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A host that needs a company proxy, with a password and an authority of its own. */
@OneUser(User.ROOT)
class UpstreamProxyTest extends GatewayTest {
  private static final String PASSWORD = "made%40up+pass";

  private final List<String> tunnels = new CopyOnWriteArrayList<>();

  /** It knows one name that the host cannot resolve, and sends everything to the test's server. */
  private void proxy(Socket client) throws Exception {
    String head = RawServer.head(client);
    if (!head.contains(
        "Proxy-Authorization: Basic "
            + Base64.getEncoder().encodeToString("me:made@up+pass".getBytes(UTF_8)))) {
      RawServer.send(client, "HTTP/1.1 407 No\r\n\r\n");
      return;
    }
    tunnels.add(OsText.split(head, ' ').get(1));
    try (Socket server = new Socket(InetAddress.ofLiteral(WebServer.PUBLIC), 443)) {
      RawServer.send(client, "HTTP/1.1 200 OK\r\n\r\n");
      Thread.startVirtualThread(
          new FutureTask<>(() -> server.getInputStream().transferTo(client.getOutputStream())));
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
    Result result = confined(script, "--allow-host", "outside.test");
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
    env.put("HTTPS_PROXY", env.get("HTTPS_PROXY").replace("http:", "socks5:"));
    assertThat(confined("true").isRefused("HTTPS_PROXY").err()).doesNotContain("up+pass");
  }
}
