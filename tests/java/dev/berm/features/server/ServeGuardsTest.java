package dev.berm.features.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.Engines;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Keys, limits and refusals of berm serve, and its other backends. None depends on who runs it. */
@OneUser
class ServeGuardsTest extends KernelFixture {

  @Test
  void theFirstKeyIsPrintedOnceAndOthersComeAndGoWhileItRuns() throws Exception {
    ServerFixture fixture = ServerFixture.start(this);
    HostingContract client = fixture.client();
    String first =
        fixture
            .server()
            .output()
            .lines()
            .findFirst()
            .orElseThrow()
            .replace("export E2B_API_KEY=", "");
    String small =
        berm("keys", "add", "small", "--max-sandboxes", "1", "--max-lifetime", "10m").ok();
    assertThat(List.of(first, small)).allMatch(key -> key.matches("e2b_[0-9a-f]{40}"));
    assertThat(read("~/.config/berm/keys.json"))
        .contains("\"version\":1")
        .doesNotContain(first.substring(4), small.substring(4));
    berm("keys", "add", "small").isRefused("already");
    berm("keys", "add", "bad", "--max-disk", "lots").isRefused("--max-disk", "not a size");

    env.put("E2B_API_KEY", small);
    client.send("POST /sandboxes", "{\"timeout\": 601}").refuses(400, "may live for 10m");
    String id = client.create("{}");
    client.send("POST /sandboxes", "{}").refuses(429, "may have 1 running");
    client.send("POST /sandboxes/" + id + "/timeout", "{\"timeout\": 99999}");
    Map<String, Object> info = client.send("GET /sandboxes/" + id, "").json();
    assertThat(
            Duration.between(
                Instant.parse("" + info.get("startedAt")), Instant.parse("" + info.get("endAt"))))
        .hasMinutes(10);

    berm("keys", "revoke", "small").ok();
    client.send("GET /v2/sandboxes", "").refuses(401, "revoked");
    fixture.awaitNoSandbox();
    assertThat(berm("keys").ok())
        .containsPattern("first +valid\nsmall +revoked +--max-lifetime 10m");

    env.put("E2B_API_KEY", berm("keys", "add", "slow", "--max-rate", "1").ok());
    assertThat(client.send("GET /v2/sandboxes", "").text()).isEqualTo("[]");
    RunningCommand.until(
        "it is refused",
        () -> client.send("GET /v2/sandboxes", "").text().contains("1 request a second"));
    env.put("E2B_API_KEY", first);
    assertThat(client.send("GET /v2/sandboxes", "").status()).isEqualTo(200);
    write("~/.config/berm/keys.json", "{");
    client.send("GET /v2/sandboxes", "").refuses(500, "keys.json");
  }

  @Test
  void badRequestsAreRefusedByName() throws Exception {
    write(
        "~/.config/berm/templates/open.toml",
        "[network]\nmode = \"public\"\ndeny = [\"other.test\"]\npublish = [3000]\n");
    HostingContract client = ServerFixture.withKey(this, "--domain", "boxes.test").client();
    String create = "POST /v2/sandboxes";
    client.send(create, "[").refuses(400, "JSON");
    client
        .send(create, "{\"timeout\": \"soon\"}")
        .refuses(400, "\"timeout\" must be a whole number");
    client.send(create, "{\"envVars\": {\"A=B\": \"\"}}").refuses(400, "variable's name");
    client.send(create, "{\"network\": {\"denyOut\": [\"10.0.0.0/8\"]}}").refuses(501, "ranges");
    client
        .send(create, "{\"network\": {\"allowPublicTraffic\": true}}")
        .refuses(403, "publishes no port");
    client.send("GET /templates", "").refuses(501, "GET /templates");
    for (String host : List.of("10.1.2.3", "169.254.169.254", "localhost:22", "other.test")) {
      client
          .send(
              create,
              "{\"templateID\": \"open\", \"network\": {\"allowOut\": [\"%s\"]}}".formatted(host))
          .refuses(403, "only narrow");
    }
    String id =
        client.create(
            "{\"templateID\": \"open\", \"network\": {\"allowOut\": [\"allowed.test\"]}}");
    client
        .send("GET /", "", "X-API-Key", "none", "E2b-Sandbox-Id", id, "E2b-Sandbox-Port", "3000")
        .refuses(502, "port is not open");
    client
        .send("GET /", "", "X-API-Key", "none", "E2b-Sandbox-Id", id, "E2b-Sandbox-Port", "3001")
        .refuses(401, "token");

    // The length alone decides, so these bodies are never sent.
    for (String head :
        List.of(
            create + " HTTP/1.1\r\nContent-Length: 9000000",
            "POST /files?path=a HTTP/1.1\r\nContent-Length: 5000000000\r\nE2b-Sandbox-Id: " + id)) {
      try (Socket socket =
          new Socket(InetAddress.getLoopbackAddress(), URI.create(client.url).getPort())) {
        socket
            .getOutputStream()
            .write(
                (head + "\r\nHost: localhost\r\nX-API-Key: " + ServerFixture.KEY + "\r\n\r\n")
                    .getBytes(UTF_8));
        assertThat(new String(socket.getInputStream().readNBytes(12), UTF_8))
            .isEqualTo("HTTP/1.1 413");
      }
    }
  }

  @Test
  void itListensBeyondLoopbackOnlyWithTlsAndChecksItsTemplatesFirst() throws Exception {
    berm("serve", "--listen", "11.22.33.44:0").isRefused("--tls-cert", "--plain-http");
    berm("serve", "--listen", "nowhere").isRefused("not an address and a port");
    berm("run", "--backend", "kubernetes", "true").isRefused("berm serve --backend kubernetes");
    Path bad = write("~/.config/berm/templates/bad.toml", "[files]\nreview = true\n");
    berm("serve").isRefused("bad.toml:2", "no project");
    write(bad.toString(), "containers.enabled = true\n");
    berm("serve").isRefused("bad.toml:1", "containers.enabled");
    Files.delete(bad);

    unconfined(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x -addext subjectAltName=IP:11.22.33.44 -keyout key.pem -out chain.pem")
        .ok();
    env.put("NODE_EXTRA_CA_CERTS", path("chain.pem").toString());
    HostingContract client =
        ServerFixture.withKey(
                this,
                "--listen",
                "11.22.33.44:0",
                "--tls-cert",
                "chain.pem",
                "--tls-key",
                "key.pem")
            .client();
    assertThat(client.url).startsWith("https://11.22.33.44:");
    String script = "echo secure, ${BERM_REQUEST:-no user} ${BERM_GATEWAY:-to ask}";
    assertThat(client.sdk("return sh(await Sandbox.create(), '" + script + "')"))
        .isEqualTo("secure, no user to ask");
  }

  @Test
  void gvisorServes() throws Exception {
    HostingContract client = ServerFixture.withKey(this, "--backend", "gvisor").client();
    client
        .startSdk(
            "create",
            "commands",
            "signals",
            "terminal",
            "files",
            "watch",
            "listen",
            "ports",
            "kill")
        .finish()
        .ok();
    client.startScript("lifecycle.js", "anyBackend").finish().ok();
    assertThat(client.sdk("return (await (await Sandbox.create()).getMetrics())[0].diskTotal > 0"))
        .isEqualTo("true");
  }

  @Test
  void podmanServes() throws Exception {
    Engines.podman(this);
    HostingContract client =
        ServerFixture.withKey(
                this, "--backend", "podman", "--image", Engines.IMAGE, "--max-disk", "64M")
            .client();
    client.startSdk(HostingContract.BASICS).finish().ok();
    client.startScript("lifecycle.js", "anyBackend").finish().ok();
  }

  @Test
  void landlockServesButRefusesADiskQuotaThatIsAskedFor() throws Exception {
    HostingContract client = ServerFixture.withKey(this, "--backend", "landlock").client();
    client.startSdk(HostingContract.BASICS).finish().ok();
    client.startScript("lifecycle.js", "anyBackend").finish().ok();
    env.put("E2B_API_KEY", berm("keys", "add", "small", "--max-disk", "8M").ok());
    client.send("POST /v2/sandboxes", "{}").refuses(500, "does not hold a home to 8M");
  }
}
