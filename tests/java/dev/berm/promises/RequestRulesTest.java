package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RawServer;
import dev.berm.harness.User;
import dev.berm.harness.WebServer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

@OneUser(User.ROOT)
class RequestRulesTest extends GatewayFixture {
  private static final String READ_ACME =
      OPEN_RULE + "methods = [\"GET\", \"HEAD\"]\npaths = [\"/repos/acme/**\"]\n";
  private static final String HOST = " HTTP/1.1\r\nHost: allowed.test\r\n";

  @Test
  void onlyMatchingRequestsArriveOverHttpAndHttps() throws Exception {
    policy(ALLOW, READ_ACME);
    Map<String, WebServer> servers = Map.of("http", http(this::echo), "https", https(this::echo));
    for (Map.Entry<String, WebServer> server : servers.entrySet()) {
      String curl = "curl -sS -w ' %{http_code}\\n' " + server.getKey() + "://allowed.test";
      assertThat(unconfined(curl + "/control -d x").ok()).isEqualTo("POST /control x 200");
      CommandResult result =
          confined(
              curl
                  + "/repos/acme/a?q=1; "
                  + curl
                  + "/repos/acme/a -d x; "
                  + curl
                  + "/repos/other; "
                  + curl
                  + "/repos/acme -I");
      assertThat(result.ok().lines().filter(line -> line.matches(".* \\d{3}")).toList())
          .containsExactly("GET /repos/acme/a?q=1 200", " 403", " 403", " 200");
      assertThat(result.out())
          .contains(
              "config.toml:3",
              "[[network.http]]\nhost = \"allowed.test\"\nmethods = [\"POST\"]\npaths = [\"/repos/acme/a\"]");
      assertThat(result.err())
          .contains("refused GET allowed.test:", "/repos/other; allow it with [[network.http]]");
      assertThat(server.getValue().requests())
          .containsExactly("POST /control", "GET /repos/acme/a?q=1", "HEAD /repos/acme");
    }
    assertThat(
            events("network").stream()
                .filter(e -> e.get("action").equals("request"))
                .map(e -> e.get("verdict") + " " + e.get("method") + " " + e.get("path")))
        .containsExactly(
            "allowed GET /repos/acme/a",
            "denied POST /repos/acme/a",
            "denied GET /repos/other",
            "allowed HEAD /repos/acme");
  }

  @Test
  void theLinesInARefusalAllowThatRequest() throws Exception {
    policy(ALLOW, READ_ACME);
    https(this::echo);
    String request = "curl -gsS -X PUT 'https://allowed.test/@scope%2fname/[1]'";
    String refusal = confined(request).ok();
    policy(ALLOW, READ_ACME, refusal.substring(refusal.lastIndexOf("[[network.http]]")));
    assertThat(confined(request).ok()).isEqualTo("PUT /@scope%2Fname/%5B1%5D");
  }

  @Test
  void thePathThatIsJudgedIsThePathThatIsSent() throws Exception {
    policy(ALLOW, READ_ACME);
    WebServer web = http(this::echo);
    String paths =
        "/x/..//repos/./%61cme//a%20b /repos/acme/../other /repos/acme/%2e%2E/other /repos/acme/..%2fother /repos/acme/%252e%252e/other"
            + " '/repos/acme/..;/other' '/repos/acme/..\\other' /repos/acme/%00 /repos/acme/%zz /repos/acmex";
    String script =
        "for p in "
            + paths
            + "; do curl -sS -o /dev/null -w '%{http_code} ' --request-target \"$p\" allowed.test; done";
    assertThat(confined(script).ok()).isEqualTo("200" + " 403".repeat(9));
    assertThat(web.requests()).containsExactly("GET /repos/acme/a%20b");
  }

  @Test
  void everyRequestOnAConnectionIsJudged() throws Exception {
    policy(ALLOW, READ_ACME);
    WebServer web = http(this::echo);
    String hidden = "GET /in-a-body" + HOST + "\r\n";
    String replies =
        confined(
                sendRaw(
                    "GET /repos/acme/1"
                        + HOST
                        + "\r\n"
                        + "POST /repos/acme/2"
                        + HOST
                        + "Content-Length: "
                        + hidden.length()
                        + "\r\n\r\n"
                        + hidden
                        + "GET http://other.test/repos/acme/3"
                        + HOST
                        + "\r\n"
                        + "GET /repos/acme/4 HTTP/1.1\r\nHost: other.test\r\n\r\n"
                        + "GET /repos/acme/5"
                        + HOST
                        + "X-HTTP-Method-Override: DELETE\r\n\r\n"
                        + "GET http://allowed.test/repos/acme/6"
                        + HOST
                        + "Connection: Upgrade\r\nUpgrade: h2c\r\n\r\n"))
            .ok();
    assertThat(
            Pattern.compile("HTTP/1.1 (\\d+)")
                .matcher(replies)
                .results()
                .map(match -> match.group(1)))
        .containsExactly("200", "403", "403", "403", "403", "200");
    assertThat(web.requests()).containsExactly("GET /repos/acme/1", "GET /repos/acme/6");
    assertThat(received.getLast()).doesNotContainKey("Upgrade");
  }

  @Test
  void ambiguousFramingIsRefusedWithAndWithoutRules() throws Exception {
    List<String> heads = new CopyOnWriteArrayList<>();
    closing(
        new RawServer(
            WebServer.PUBLIC,
            80,
            socket -> {
              heads.add(RawServer.head(socket));
              RawServer.send(socket, "HTTP/1.1 204 No Content\r\n\r\n");
            }));
    for (String rules : List.of(OPEN_RULE, "")) {
      policy(ALLOW, rules);
      assertThat(
              confined(
                      sendRaw(
                          "POST /control" + HOST + "Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n"))
                  .ok())
          .contains(" 204 ");
      for (String headers :
          List.of(
              "Content-Length: 5\r\nTransfer-Encoding: chunked",
              "Content-Length: 5\r\nContent-Length: 0",
              "Content-Length: +5",
              "Transfer-Encoding: chunked, identity",
              "Transfer-Encoding : chunked",
              "X: y\rContent-Length: 5")) {
        assertThat(confined(sendRaw("POST /ambiguous" + HOST + headers + "\r\n\r\n0\r\n\r\n")).ok())
            .as(headers)
            .matches("(?s)HTTP/1.1 40[03].*ambiguous.*");
      }
    }
    assertThat(heads).noneMatch(head -> head.contains("/ambiguous"));
  }

  @Test
  void oversizedHeadersGetAClearRefusal() throws Exception {
    WebServer web = http(this::echo);
    for (String rules : List.of(OPEN_RULE, "")) {
      policy(ALLOW, rules);
      assertThat(
              confined(sendRaw("GET /fits" + HOST + "X: " + "x".repeat(60_000) + "\r\n\r\n")).ok())
          .endsWith("GET /fits");
      assertThat(
              confined(sendRaw("GET /huge" + HOST + "X: " + "x".repeat(70_000) + "\r\n\r\n")).ok())
          .contains("at most 64K");
    }
    assertThat(web.requests()).containsOnly("GET /fits");
  }

  @Test
  void aRuleWithNoPortCoversEveryAllowedPort() throws Exception {
    WebServer web = closing(new WebServer(WebServer.PUBLIC, 0));
    String host = "allowed.test:" + web.port();
    policy(READ_ACME);
    assertThat(confined("curl -sS " + host + "/other", "--allow-host", host).ok())
        .contains("berm: refused");
    assertThat(confined("curl -sS " + host + "/repos/acme", "--allow-host", host).ok())
        .isEqualTo("hello");
    confined("curl -sS " + host + "/repos/acme").failsWith("--allow-host");
    assertThat(web.requests()).containsExactly("GET /repos/acme");
  }

  @Test
  void rulesAndSecretsHoldWhereTheKernelCannotRedirect() throws Exception {
    without("nftables");
    policy(ALLOW, READ_ACME, TOKEN);
    List<WebServer> servers = List.of(http(this::echo), https(this::echo));
    for (String scheme : List.of("http", "https")) {
      String curl = "curl -sS -H \"Authorization: Bearer $TOKEN\" " + scheme + "://allowed.test";
      assertThat(confined(curl + "/repos/acme; " + curl + "/other").ok())
          .startsWith("GET /repos/acmeberm: refused GET");
    }
    servers.forEach(server -> assertThat(server.requests()).containsExactly("GET /repos/acme"));
    assertThat(received.getLast().getFirst("Authorization")).isEqualTo("Bearer " + SECRET);
  }

  @Test
  void theOllamaProfileAllowsInferenceOnly() throws Exception {
    WebServer ollama = closing(new WebServer(WebServer.LOOPBACK, 11434, this::echo));
    String script =
        "c() { curl -sS -o /dev/null -w '%{http_code} ' \"$@\"; }; for r in pull push create copy blobs/x chat; do c -d {} localhost:11434/api/$r; done;"
            + " c -X DELETE '[::1]:11434/api/delete'; c 127.0.0.1:11434/api/tags; c -I localhost:11434";
    assertThat(confined(script, "--profile", "ollama").ok())
        .isEqualTo("403 403 403 403 403 200 403 200 200");
    assertThat(ollama.requests()).containsExactly("POST /api/chat", "GET /api/tags", "HEAD /");
    assertThat(confined(script, "--host-port", "11434").ok()).doesNotContain("403");
  }

  @Test
  void aProjectNeedsTrustToAddToAnotherLayersRules() throws Exception {
    write("berm.toml", "[[network.http]]\nhost = \"localhost:11434\"\n");
    confined("true", "--host-port", "11434").ok();
    confined("true", "--profile", "ollama").isRefused("berm.toml:1", "berm trust");
    assertThat(berm("trust").exits(0).err()).contains("trusted");
    confined("true", "--profile", "ollama").ok();
  }

  @Test
  void aFaultyRuleStopsTheRunAndNamesItsLine() throws Exception {
    Map<String, String> faults =
        Map.of(
            OPEN_RULE + "method = [\"GET\"]",
            ":3: unknown key \"network.http.method\"; did you mean \"methods\"?",
            OPEN_RULE + "methods = \"GET\"",
            ":3: \"network.http.methods\" has the wrong type",
            OPEN_RULE + "paths = []",
            ":3: \"network.http.paths\" is empty",
            OPEN_RULE + "paths = [\"/a?b=c\"]",
            "with no query",
            "[[network.http]]\npaths = [\"/a\"]",
            ":1: network.http: this entry has no \"host\"",
            "[network.http]\nhost = \"a.test\"",
            "[[double brackets]]");
    for (Map.Entry<String, String> fault : faults.entrySet()) {
      policy(fault.getKey());
      confined("touch ran").isRefused("config.toml", fault.getValue());
    }
    assertThat(path("ran")).doesNotExist();
  }
}
