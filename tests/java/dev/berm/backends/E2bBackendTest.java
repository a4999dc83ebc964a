package dev.berm.backends;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import dev.berm.features.server.ServerFixture;
import dev.berm.harness.CommandResult;
import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.WebServer;
import dev.berm.state.Json;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/**
 * The e2b backend against berm serve. {@link E2bConformance} has all that it shares with others.
 */
@OneUser
class E2bBackendTest extends BackendFixture {
  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private volatile UnaryOperator<String> rewrite = UnaryOperator.identity();
  private ServerFixture service;

  @Override
  String backend() {
    return "e2b";
  }

  private HttpResponse<String> api(String method, String path, String body) throws IOException {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(env.get("E2B_SANDBOX_URL") + path))
            .header("X-API-Key", env.get("E2B_API_KEY"))
            .method(method, HttpRequest.BodyPublishers.ofString(body))
            .build();
    return http.sendAsync(request, HttpResponse.BodyHandlers.ofString()).join();
  }

  private List<?> sandboxes() throws IOException {
    String list = api("GET", "/v2/sandboxes", "").body();
    return Json.list(Json.readObject(("{\"all\":" + list + "}").getBytes(UTF_8)), "all");
  }

  /** Stands in front of the control API, and rewrites its requests and answers. */
  private void relay(HttpExchange exchange) throws IOException {
    String body = rewrite.apply(new String(exchange.getRequestBody().readAllBytes(), UTF_8));
    HttpResponse<String> answer =
        api(exchange.getRequestMethod(), exchange.getRequestURI().getPath(), body);
    byte[] content = rewrite.apply(answer.body()).getBytes(UTF_8);
    exchange.sendResponseHeaders(answer.statusCode(), content.length == 0 ? -1 : content.length);
    exchange.getResponseBody().write(content);
    exchange.close();
  }

  private List<ProcessHandle> guests() {
    return service
        .server()
        .handle()
        .descendants()
        .filter(process -> process.info().command().orElse("").contains("/guest-"))
        .toList();
  }

  @Test
  void workComesBackAndOnlyTheGatewayLeadsOut() throws Exception {
    service = ServerFixture.withKey(this, "--allow-host", "other.test");
    String key = env.get("E2B_API_KEY");
    closing(new WebServer(WebServer.PUBLIC, 80));
    commitAll();
    write(".env", "hidden");
    write("~/data/file", "granted\n");
    String probes =
        """
        for url in allowed.test other.test; do curl -fs $url >/dev/null && echo $url; done
        curl -fs --noproxy '*' 11.22.33.44 >/dev/null && echo direct
        chmod u+r .env; grep hidden .env; echo 2>/dev/null >>~/data/file && echo written
        cat /proc/*/environ 2>/dev/null | grep -qa 'e2b_[0]123' && echo key
        """;
    assertThat(unconfined(probes + "true").ok().lines()).as("the control").hasSize(6);

    String work =
        """
        head -n1 ~/data/file; until grep -o other.test $BERM_REFUSALS; do sleep 0.05; done | uniq
        rm -rf ~/*; wc -c >size; git add size; git commit -qm second; exit 42
        """;
    CommandResult run =
        startConfined(probes + work, "--allow-host", "allowed.test", "--read", "~/data")
            .type("x".repeat(3 << 20))
            .finish()
            .exits(42);
    assertThat(run.out()).isEqualTo("allowed.test\ngranted\nother.test\n");
    assertThat(unconfined("git log -1 --format='%an: %s'; cat size .env").ok())
        .isEqualTo("Test User: second\n3145728\nhidden");
    assertThat(Json.map(events("plan").getFirst(), "gaps").keySet().toString())
        .contains("paths", "cleanup");
    unconfined("grep -r " + key + " ~/.local/state/berm").exits(1);
    assertThat(sandboxes()).isEmpty();
  }

  @Test
  void aServiceThatLeavesAWayOutOrAKeyThatWouldGetInIsRefused() throws Exception {
    service = ServerFixture.withKey(this);
    confined("touch ran", "--env", "E2B_API_KEY").isRefused("cannot pass E2B_API_KEY in");
    confined("touch ran", "--image", "absent").isRefused("no template \"absent\"");

    int port = closing(new WebServer(WebServer.LOOPBACK, 0, this::relay)).port();
    env.put("E2B_API_URL", "http://127.0.0.1:" + port + "/");
    UnaryOperator<String> ignoring = text -> text.replace("access\":false", "access\":true");
    rewrite = ignoring;
    confined("touch ran").isRefused("does not confirm", "no internet access");
    rewrite =
        text ->
            ignoring.apply(text).replace("\"alias\"", "\"allowInternetAccess\":false,\"alias\"");
    confined("touch ran").isRefused("a socket that may lead out");
    assertThat(path("ran")).doesNotExist();
    assertThat(sandboxes()).isEmpty();

    env.remove("E2B_API_KEY");
    confined("true").isRefused("set E2B_API_KEY");
  }

  @Test
  void afterADropOrAKillTheWorkCanBeFetchedUntilTheTimeout() throws Exception {
    service = ServerFixture.withKey(this);
    String script = "echo work >$$.made; echo up; sleep 900";
    int port = closing(new WebServer(WebServer.LOOPBACK, 0, this::relay)).port();
    env.put("E2B_API_URL", "http://127.0.0.1:" + port);
    RunningCommand reconnected =
        startConfined("echo early >early; echo up; sleep 900").awaitOutput("up");
    guests().getFirst().destroyForcibly();
    CommandResult cutShort = reconnected.finish().exits(137);
    assertThat(cutShort.err()).contains("was lost; a new one has fetched");
    assertThat(read("early")).isEqualTo("early\n");
    assertThat(sandboxes()).isEmpty();

    RunningCommand dropped = startConfined(script).awaitOutput("up");
    rewrite = _ -> "out of order";
    guests().getFirst().destroyForcibly();
    assertThat(dropped.finish().exits(125).err()).contains("berm fetch");
    rewrite = UnaryOperator.identity();
    Map<?, ?> kept = (Map<?, ?>) sandboxes().getFirst();
    assertThat(Instant.parse(kept.get("endAt").toString()))
        .isBetween(Instant.now().plusSeconds(600), Instant.now().plus(Duration.ofMinutes(30)));
    api("POST", "/sandboxes/" + kept.get("sandboxID") + "/timeout", "{\"timeout\": 0}");
    RunningCommand.until("it has reached its timeout", () -> sandboxes().isEmpty());
    berm("fetch").isRefused("reached its timeout");
    berm("discard").ok();

    RunningCommand killed = startConfined(script).awaitOutput("up");
    List<ProcessHandle> left = guests();
    killed.close();
    Processes.awaitEnd(List.of(killed.handle()));
    berm("fetch").ok();
    berm("apply").ok();
    assertThat(unconfined("cat *.made").ok()).isEqualTo("work");
    Processes.awaitEnd(left);
    assertThat(sandboxes()).isEmpty();
  }

  @Test
  void aRunEndsInTimeToBeFetchedWhenTheServiceRenewsItNoFurther() throws Exception {
    service = ServerFixture.withKey(this, "--max-lifetime", "3m");
    CommandResult run = confined("echo work >made; sleep 900");
    assertThat(run.err()).contains("lets a sandbox live no longer");
    assertThat(run.status()).isNotZero();
    assertThat(read("made")).isEqualTo("work\n");
  }
}
