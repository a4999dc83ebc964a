package dev.berm.features.live;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.OwnJvm;
import dev.berm.harness.WebServer;
import java.io.IOException;
import java.nio.file.Files;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The agent tools. The assertions that need no server are in {@link ToolScenarios}. */
@OneUser
class ToolsTest extends GatewayFixture {
  private WebServer server;

  @BeforeEach
  void prepare() throws Exception {
    write("~/.ssh/key", SECRET);
    write("~/shown/file", "shown");
    write(".env", SECRET);
    write("secrets/token", SECRET);
    write("folder/kept", "kept");
    write(".vscode/tasks.json", "{}");
    Files.writeString(own(Files.createFile(base.resolve("outside"))), SECRET);
    server = http(this::serve);
    https(this::serve);
  }

  private void serve(HttpExchange exchange) throws IOException {
    String path = exchange.getRequestURI().getPath();
    if (path.equals("/to") || path.equals("/loop")) {
      exchange
          .getResponseHeaders()
          .add("Location", path.equals("/to") ? exchange.getRequestURI().getQuery() : "loop");
      exchange.sendResponseHeaders(302, -1);
    } else if (path.equals("/missing")) {
      exchange.sendResponseHeaders(404, -1);
    } else {
      reply(
          exchange,
          path.equals("/long")
              ? "x".repeat(3 << 20)
              : path.equals("/binary") ? "\0" : "page " + path);
    }
  }

  private void holds(String scenario) throws Exception {
    assertThat(OwnJvm.run(this, ToolScenarios.class, scenario).ok()).isEqualTo("passed");
  }

  @ParameterizedTest
  @ValueSource(strings = {"bash", "files", "finding", "swappedLinks"})
  void work(String scenario) throws Exception {
    holds(scenario);
  }

  @Test
  void pagesAreFetchedAndTheirQueriesStayOutOfTheLog() throws Exception {
    holds("fetching");
    assertThat(berm("log", "--all").ok())
        .contains("allowed  webfetch https://allowed.test:443/page")
        .doesNotContain("private-query");
  }

  @Test
  void theChecksRefuseWithAReasonAndTheKernelRefusesWithoutThem() throws Exception {
    holds("refusals");
    assertThat(server.requests()).noneMatch(request -> request.startsWith("GET /forbidden"));
    assertThat(unconfined("curl -sS other.test/forbidden").ok()).isEqualTo("page /forbidden");
  }
}
