package dev.berm.features.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.WebServer;
import java.util.List;
import org.junit.jupiter.api.Test;

class PublishTest extends KernelFixture {
  private static final String SERVER =
      "node -e 'require(\"http\").createServer((q, r) => { r.end(\"inside \" + q.url); console.log(q.url) })"
          + ".listen(3000, \"%s\", () => console.log(\"ready\")); process.stdin.resume().on(\"end\", process.exit)'";

  @Test
  void aServerInsideIsReachableOncePublishedAndOnLoopbackOnly() throws Exception {
    RunningCommand unpublished = startConfined(SERVER.formatted("127.0.0.1")).awaitOutput("ready");
    unconfined("curl -sS localhost:3000").exits(7);
    unpublished.finish().ok();
    for (String address : List.of("127.0.0.1", "::1")) {
      RunningCommand server =
          startConfined(SERVER.formatted(address), "--publish", "3000").awaitOutput("ready");
      assertThat(unconfined("curl -sS 127.0.0.1:3000/a '[::1]:3000/b'").ok())
          .isEqualTo("inside /ainside /b");
      unconfined("curl -sS " + WebServer.PUBLIC + ":3000").exits(7);
      assertThat(server.finish().exits(0).err()).isEmpty();
      assertThat(events("network"))
          .hasSize(2)
          .allSatisfy(event -> assertThat(event).containsEntry("action", "accept"));
    }
    unconfined("curl -sS localhost:3000").exits(7);
  }

  @Test
  void aBrowserLoginsCallbackArrives() throws Exception {
    closing(
        new WebServer(
            WebServer.PUBLIC,
            80,
            exchange -> {
              exchange
                  .getResponseHeaders()
                  .add("Location", "http://localhost:3000/callback?code=42");
              exchange.sendResponseHeaders(302, -1);
            }));
    RunningCommand agent =
        startConfined(SERVER.formatted("localhost"), "--publish", "3000").awaitOutput("ready");
    unconfined("curl -sSL other.test/login").ok();
    assertThat(agent.finish().ok()).endsWith("/callback?code=42");
  }

  @Test
  void aVisitBeforeTheServerListensFailsAtOnce() throws Exception {
    RunningCommand idle =
        startConfined("echo ready; cat", "--publish", "3000").awaitOutput("ready");
    unconfined("curl -sS localhost:3000").failsWith("curl: (");
    assertThat(idle.finish().exits(0).err()).isEmpty();
  }

  @Test
  void aSecondRunGetsTheNextFreePortAndSaysWhich() throws Exception {
    startConfined("echo ready; cat", "--publish", "3000").awaitOutput("ready");
    // 3001 is wanted too, and a host port at 3002 would make a loop.
    RunningCommand second =
        startConfined(
                SERVER.formatted("localhost"),
                "--publish=3000",
                "--publish=3001",
                "--host-port=3002")
            .awaitOutput("ready");
    assertThat(unconfined("curl -sS localhost:3003/a").ok()).isEqualTo("inside /a");
    assertThat(berm("runs").ok())
        .containsSubsequence("port 3000 at localhost:3003", "port 3000 at localhost:3000");
    assertThat(second.finish().exits(0).err()).contains("port 3000 is taken", "localhost:3003");
    assertThat(events("publish").getFirst())
        .containsEntry("port", 3000)
        .containsEntry("outside", 3003);
    assertThat(confined("true", "--publish", "3000").exits(0).err()).contains("localhost:3001");
  }

  @Test
  void aPortThatCannotBePublishedStopsTheRun() throws Exception {
    confined("touch ran", "--publish", "3000", "--host-port", "3000").isRefused("loop");
    confined("touch ran", "--publish", "53").isRefused("1024");
    assertThat(path("ran")).doesNotExist();
  }
}
