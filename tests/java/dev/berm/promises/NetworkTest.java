package dev.berm.promises;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.WebServer;
import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Promise 5, and the gateway's everyday behaviour. */
@OneUser
class NetworkTest extends KernelFixture {
  private WebServer web;

  @BeforeEach
  void startServer() throws IOException {
    web = closing(new WebServer(WebServer.PUBLIC, 80));
  }

  private static String get(String url) {
    return "curl -gsS --fail " + url;
  }

  /** Each decision of the latest run, as "verdict action host[:port]". */
  private List<String> decisions() throws Exception {
    return events("network").stream()
        .map(e ->
            e.get("verdict")
                + " "
                + e.get("action")
                + " "
                + e.get("host")
                + (e.containsKey("port") ? ":" + e.get("port") : ""))
        .toList();
  }

  @Test
  void thereIsNoNetworkByDefault() throws Exception {
    assertThat(unconfined(get("allowed.test/control")).ok()).isEqualTo("hello");
    confined(get("allowed.test"))
        .failsWith(
            "Could not resolve host",
            "refused allowed.test; allow it with --allow-host allowed.test");
    assertThat(decisions()).containsExactly("denied lookup allowed.test");
    confined(get(WebServer.PUBLIC)).failsWith("--allow-host " + WebServer.PUBLIC);
    assertThat(web.requests()).containsExactly("GET /control");
  }

  /** An empty list must not be taken for "no restriction". */
  @Test
  void anEmptyListAllowsNothing() throws Exception {
    write("empty.toml", "[network]\nmode = \"listed\"\nallow = []\n");
    unconfined(get("allowed.test/control")).ok();
    confined(get("allowed.test") + " || " + get(WebServer.PUBLIC), "--policy", "empty.toml")
        .failsWith("refused allowed.test");
    assertThat(web.requests()).containsExactly("GET /control");
  }

  @Test
  void anAllowedHostIsReachedAndLogged() throws Exception {
    CommandResult result =
        confined("env | grep -ci proxy; " + get("ALLOWED.test./a"), "--allow-host", "allowed.test");
    assertThat(result).isEqualTo(new CommandResult(0, "0\nhello", ""));
    assertThat(decisions())
        .containsExactly("allowed lookup allowed.test", "allowed connect allowed.test:80");
    assertThat(events("network").getLast())
        .containsEntry("rule", "--allow-host allowed.test")
        .containsEntry("addresses", List.of(WebServer.PUBLIC));
  }

  @Test
  void aHostsOtherNamesPortsAndAddressStayClosed() throws Exception {
    WebServer other = closing(new WebServer(WebServer.PUBLIC, 0));
    for (String url :
        List.of(
            "other.test", "sub.allowed.test", WebServer.PUBLIC, "allowed.test:" + other.port())) {
      unconfined(get(url + "/control")).ok();
      confined(get(url), "--allow-host", "allowed.test")
          .failsWith("allow it with --allow-host " + url + "\n");
      assertThat(confined(get(url + "/control"), "--allow-host", url).ok()).isEqualTo("hello");
    }
    assertThat(web.requests()).containsOnly("GET /control");
    assertThat(other.requests()).containsOnly("GET /control");
  }

  @Test
  void aDenialBeatsAWildcard() throws Exception {
    write("deny.toml", "[network]\ndeny = [\"other.test\"]\n");
    confined(get("other.test/control"), "--allow-host", "*.test").ok();
    confined(get("other.test"), "--allow-host", "*.test", "--policy", "deny.toml")
        .failsWith("deny.toml:2");
    assertThat(web.requests()).containsExactly("GET /control");
  }

  @Test
  void modeNoneOverridesEveryList() throws Exception {
    WebServer local = closing(new WebServer(WebServer.LOOPBACK, 0));
    String script = get("allowed.test") + " || " + get("localhost:" + local.port());
    confined(
            script,
            "--allow-host",
            "allowed.test",
            "--host-port",
            "" + local.port(),
            "--network",
            "none")
        .failsWith("--network none");
    assertThat(web.requests()).isEmpty();
    assertThat(local.requests()).isEmpty();
  }

  @Test
  void publicModeReachesPublicAddressesOnly() throws Exception {
    WebServer six = closing(new WebServer("2600:7e57::44", 0));
    for (String url :
        List.of(
            "other.test",
            WebServer.PUBLIC,
            "six.test:" + six.port(),
            "[2600:7e57::44]:" + six.port())) {
      assertThat(confined(get(url), "--network", "public").ok()).isEqualTo("hello");
    }
    for (String name : List.of("private.test", "link-local.test", "loopback.test")) {
      confined(get(name), "--network", "public").failsWith("--allow-private");
      assertThat(decisions()).endsWith("denied connect " + name + ":80");
    }
  }

  @Test
  void anAllowedNameMayResolveToAPrivateAddressOnlyIfThatIsListed() throws Exception {
    WebServer local = closing(new WebServer(WebServer.LOOPBACK, 0));
    String host = "loopback.test:" + local.port();
    confined(get(host), "--allow-host", host).failsWith("--allow-private 127.0.0.1");
    assertThat(local.requests()).isEmpty();
    assertThat(confined(get(host), "--allow-host", host, "--allow-private", "127.0.0.0/8").ok())
        .isEqualTo("hello");
  }

  @Test
  void oneOfTwoServicesOnLocalhostIsReached() throws Exception {
    WebServer open = closing(new WebServer(WebServer.LOOPBACK, 0));
    WebServer closed = closing(new WebServer(WebServer.LOOPBACK, 0));
    for (String name : List.of("localhost", "127.0.0.1", "[::1]")) {
      assertThat(confined(get(name + ":" + open.port()), "--host-port", "" + open.port()).ok())
          .isEqualTo("hello");
    }
    unconfined(get("localhost:" + closed.port() + "/control")).ok();
    confined(get("localhost:" + closed.port()), "--host-port", "" + open.port())
        .exits(7)
        .failsWith("--host-port " + closed.port());
    assertThat(closed.requests()).containsExactly("GET /control");
  }

  @Test
  void aHostServiceOnIpv6LocalhostIsReached() throws Exception {
    WebServer six = closing(new WebServer("::1", 0));
    assertThat(confined(get("127.0.0.1:" + six.port()), "--host-port", "" + six.port()).ok())
        .isEqualTo("hello");
  }

  @Test
  void theOllamaProfileOpensItsPort() throws Exception {
    closing(new WebServer(WebServer.LOOPBACK, 11434));
    confined(get("localhost:11434/api/tags")).exits(7);
    assertThat(confined(get("localhost:11434/api/tags"), "--profile", "ollama").ok())
        .isEqualTo("hello");
  }

  @Test
  void serversInsideWorkAndAreNotLogged() throws Exception {
    write(
        "own.py",
        """
        import socket
        for family, address in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
            server = socket.create_server((address, 0), family=family)
            socket.create_connection(server.getsockname()[:2]).send(b"own")
            print(server.accept()[0].recv(3).decode())
        """);
    assertThat(confined("python3 own.py").ok()).isEqualTo("own\nown");
    assertThat(decisions()).isEmpty();
  }

  @Test
  void noLookupAndNoDatagramLeaves() throws Exception {
    DatagramSocket resolver =
        closing(new DatagramSocket(53, InetAddress.ofLiteral(WebServer.PUBLIC)));
    DatagramSocket hostsResolver =
        closing(new DatagramSocket(53, InetAddress.ofLiteral(WebServer.LOOPBACK)));
    DatagramSocket other =
        closing(new DatagramSocket(9999, InetAddress.ofLiteral(WebServer.PUBLIC)));
    write(
        "send.py",
        """
        import socket, sys
        query = b"\\0\\1\\1\\0\\0\\1\\0\\0\\0\\0\\0\\0\\7" + sys.argv[1].encode() + b"\\4test\\0\\0\\1\\0\\1"
        for to in (("11.22.33.44", 53), ("127.0.0.1", 53), ("11.22.33.44", 9999)):
            socket.socket(type=socket.SOCK_DGRAM).sendto(query, to)
        """);
    confined("python3 send.py secrets", "--allow-host", "allowed.test")
        .failsWith("Operation not permitted");
    assertThat(decisions()).containsOnly("denied lookup secrets.test");
    unconfined("python3 send.py control").ok();
    for (DatagramSocket socket : List.of(resolver, hostsResolver, other)) {
      DatagramPacket first = new DatagramPacket(new byte[100], 100);
      socket.receive(first);
      assertThat(new String(first.getData(), UTF_8)).contains("control");
    }
  }

  @Test
  void clientsWithNoProxySupportAreCaught() throws Exception {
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
    for (String client :
        List.of(
            "java Get.java http://allowed.test/",
            "node -e 'fetch(\"http://allowed.test/\").then(r => r.text()).then(console.log)'",
            "python3 -c 'import urllib.request as u; print(u.urlopen(\"http://allowed.test/\").read().decode())'")) {
      assertThat(confined(client, "--allow-host", "allowed.test").ok()).isEqualTo("hello");
      assertThat(decisions()).contains("allowed connect allowed.test:80");
    }
  }

  @Test
  void aServerThatIsDownFailsAtOnceAndIsLogged() throws Exception {
    confined(get("allowed.test:81"), "--allow-host", "allowed.test:81").failsWith("curl");
    assertThat(events("network").getLast())
        .containsEntry("verdict", "failed")
        .containsEntry("error", "Connection refused");
  }

  @Test
  void whereTheKernelCannotRedirectProxyVariablesTakeOverAndBermSaysSo() throws Exception {
    without("nftables");
    String[] allow = {"--allow-host", "allowed.test"};
    CommandResult plain =
        confined(
            get("allowed.test/plain") + " && " + get("--proxytunnel allowed.test/tunnel"), allow);
    assertThat(plain.ok()).isEqualTo("hellohello");
    assertThat(plain.err()).contains("cannot redirect", "proxy variables");
    assertThat(events("plan").toString()).contains("transparent=false");
    confined(get("other.test"), allow).failsWith("403", "--allow-host other.test");
    confined(get("--noproxy '*' " + WebServer.PUBLIC), allow).exits(7);
    assertThat(web.requests()).containsExactly("GET /plain", "GET /tunnel");
  }

  @Test
  void quietLeavesOutTheSummary() throws Exception {
    assertThat(confined("getent hosts other.test").err()).contains("refused other.test");
    assertThat(confined("getent hosts other.test", "--quiet").err()).isEmpty();
  }
}
