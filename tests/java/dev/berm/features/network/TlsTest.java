package dev.berm.features.network;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RawServer;
import dev.berm.harness.User;
import dev.berm.harness.WebServer;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

@OneUser(User.ROOT)
class TlsTest extends GatewayFixture {
  private static final String ISSUER = "curl -sSv https://%s 2>&1 | grep issuer:";

  @Test
  void everyClientTrustsTheGatewayUnaided() throws Exception {
    policy(ALLOW, OPEN_RULE);
    https(this::echo);
    for (String client : clients("https://allowed.test/a")) {
      assertThat(confined(client))
          .as(client)
          .satisfies(result -> assertThat(result.err()).isEmpty())
          .extracting(CommandResult::ok)
          .isEqualTo("GET /a");
    }
    env.put("JAVA_HOME", System.getProperty("java.home"));
    assertThat(confined("$JAVA_HOME/bin/java Get.java https://allowed.test/b").ok())
        .isEqualTo("GET /b");
  }

  @Test
  void gitFetchesWithAPlaceholderAndCannotPush() throws Exception {
    commitAll();
    unconfined("git clone -q --bare . ~/served.git && git -C ~/served.git update-server-info").ok();
    policy(ALLOW, OPEN_RULE, "methods = [\"GET\"]\n", TOKEN);
    String expected =
        "Basic " + Base64.getEncoder().encodeToString(("me:" + SECRET).getBytes(UTF_8));
    WebServer forge =
        https(exchange -> {
          Path file = home.resolve(exchange.getRequestURI().getPath().substring(1));
          exchange.getResponseHeaders().add("WWW-Authenticate", "Basic realm=\"git\"");
          int status =
              !expected.equals(exchange.getRequestHeaders().getFirst("Authorization"))
                  ? 401
                  : Files.isRegularFile(file) ? 200 : 404;
          exchange.sendResponseHeaders(status, 0);
          exchange.getResponseBody().write(status == 200 ? Files.readAllBytes(file) : new byte[0]);
        });
    assertThat(
            confined(
                    "git clone -q https://me:$TOKEN@allowed.test/served.git /tmp/c && git -C /tmp/c log --format=%s")
                .ok())
        .isEqualTo("first");
    confined("git push https://me:$TOKEN@allowed.test/served.git HEAD:new")
        .failsWith("berm: refused");
    assertThat(forge.requests()).allMatch(request -> request.startsWith("GET "));
  }

  @Test
  void onlyHostsWithRulesAreOpened() throws Exception {
    https(this::echo);
    policy(ALLOW);
    assertThat(confined(ISSUER.formatted("allowed.test")).ok()).contains("test-authority");
    assertThat(path("~/.cache/berm/authorities")).doesNotExist();
    policy(ALLOW, OPEN_RULE);
    assertThat(confined(ISSUER.formatted("allowed.test")).ok()).contains("Berm");
    assertThat(confined(ISSUER.formatted("other.test")).ok()).contains("test-authority");
  }

  @Test
  void theAuthorityIsLimitedToItsNamesAndItsKeyStaysOutside() throws Exception {
    policy(ALLOW, OPEN_RULE);
    String last =
        "awk '/BEGIN/ { c = \"\" } { c = c $0 \"\\n\" } END { printf \"%s\", c }' $SSL_CERT_FILE";
    String constraints =
        confined(last + " | openssl x509 -noout -ext nameConstraints,basicConstraints").ok();
    assertThat(constraints)
        .contains(
            "Name Constraints: critical",
            "DNS:allowed.test",
            "IP:0.0.0.0/255.255.255.255",
            "pathlen:0")
        .doesNotContain("other.test");
    String search = "grep -rls '\"key\"' ~/.cache /.berm";
    assertThat(unconfined(search).out()).contains("authority.json");
    assertThat(confined(search, "--read", "~").out()).isEmpty();
  }

  @Test
  void aServerThatTheHostDoesNotTrustGetsNoRequest() throws Exception {
    policy(ALLOW, TOKEN.replace("allowed.test", "*.test"));
    WebServer web = https(this::echo);
    String request = "curl -ksS -H \"Authorization: $TOKEN\" https://";
    assertThat(confined(request + "allowed.test/control").ok()).isEqualTo("GET /control");
    assertThat(confined(request + "sub.allowed.test", "--allow-host", "sub.allowed.test").ok())
        .contains("certificate is not trusted", "sub.allowed.test");
    env.remove("SSL_CERT_FILE");
    assertThat(confined(request + "allowed.test -w %{http_code}").ok())
        .contains("SSL_CERT_FILE")
        .endsWith("502");
    assertThat(events("network").getLast()).containsEntry("verdict", "failed");
    assertThat(web.requests()).containsExactly("GET /control");
  }

  @Test
  void everyListedFolderOfCertificatesIsTrustedAndProtected() throws Exception {
    policy(ALLOW, OPEN_RULE);
    https(this::echo);
    unconfined("mkdir one two && cp " + env.remove("SSL_CERT_FILE") + " two").ok();
    env.put("SSL_CERT_DIR", path("one") + ":" + path("two"));
    assertThat(confined("curl -ksS https://allowed.test/a").ok()).isEqualTo("GET /a");
    assertThat(confined("touch two/planted.pem").err()).contains("two/planted.pem is held");
    assertThat(path("two/planted.pem")).doesNotExist();
    unconfined("touch two/planted.pem").ok();
  }

  @Test
  void aServerNameThatDiffersFromTheAllowedNameIsRefused() throws Exception {
    WebServer web = https(this::echo);
    String fronted = "curl -ksS --connect-to other.test:443:allowed.test:443 https://other.test/";
    assertThat(unconfined(fronted + "control").ok()).isEqualTo("GET /control");
    for (String rules : List.of("", OPEN_RULE)) {
      policy(rules);
      confined(fronted, "--allow-host", "allowed.test")
          .failsWith("access denied", "TLS server name \"other.test\" is not the allowed name");
    }
    assertThat(web.requests()).containsExactly("GET /control");
  }

  @Test
  void aHostHeaderThatDiffersIsRefusedOnEveryRequestOfAnUntouchedConnection() throws Exception {
    WebServer web = http(this::echo);
    String script =
        "curl -sS -d body allowed.test/first --next -H 'Host: other.test' -w %{num_connects} allowed.test/second";
    assertThat(unconfined(script.replace("second", "control")).ok())
        .isEqualTo("POST /first bodyGET /control0");
    assertThat(confined(script, "--allow-host", "allowed.test").ok())
        .contains("POST /first body", "Host header \"other.test\"")
        .endsWith("0");
    assertThat(web.requests()).doesNotContain("GET /second");
  }

  @Test
  void anotherProtocolCannotSlipPastTheRules() throws Exception {
    CompletableFuture<String> seen = new CompletableFuture<>();
    closing(
        new RawServer(
            WebServer.PUBLIC,
            80,
            socket -> {
              try {
                seen.complete(RawServer.head(socket));
              } catch (SocketException reset) {
                seen.complete("");
              }
            }));
    policy(ALLOW, OPEN_RULE);
    assertThat(confined(sendRaw("\0\1binary data")).exits(0).err()).contains("this is not HTTP");
    assertThat(seen.get()).isEmpty();
  }
}
