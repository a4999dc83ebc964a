package dev.berm.promises;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.harness.OneUser;
import dev.berm.harness.RawServer;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.Shell;
import dev.berm.harness.UiFixture;
import dev.berm.harness.User;
import dev.berm.harness.WebServer;
import dev.berm.state.Json;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;

/** Who the page's server lets in, and what it refuses even to them. */
@OneUser(User.ROOT)
class PageAccessTest extends UiFixture {
  private int port;
  private String token;

  private String send(String start, String body, String... headers) throws IOException {
    try (Socket socket = new Socket(InetAddress.ofLiteral(WebServer.LOOPBACK), port)) {
      RawServer.send(
          socket,
          start
              + " HTTP/1.1\r\nConnection: close\r\nContent-Length: "
              + body.length()
              + "\r\n"
              + String.join("\r\n", headers)
              + "\r\n\r\n"
              + body);
      return new String(socket.getInputStream().readAllBytes(), UTF_8)
          .substring("HTTP/1.1 ".length());
    }
  }

  private String host() {
    return "Host: 127.0.0.1:" + port;
  }

  private String origin() {
    return "Origin: http://127.0.0.1:" + port;
  }

  private String post(String route, String key, String body) throws IOException {
    return send("POST /api/" + route, body, host(), origin(), "Authorization: Bearer " + key);
  }

  private String call(String route, Object... fields) throws IOException {
    return post(route, token, Json.write(Json.object(fields)));
  }

  private static String member(String reply, String name) {
    assertThat(reply).startsWith("200");
    return reply.replaceAll("(?s).*\"" + name + "\":\"([^\"]*)\".*", "$1");
  }

  /** Returns the ticket that it has used. */
  private String enter() throws Exception {
    URI link = URI.create(serve(""));
    port = link.getPort();
    token = member(post("enter", link.getFragment(), ""), "token");
    return link.getFragment();
  }

  @Test
  void onlyThePageItselfWithTheTokenIsServed() throws Exception {
    String ticket = enter();
    String bearer = "Authorization: Bearer " + token;
    String runs = "POST /api/runs";

    assertThat(send(runs, "{}", host(), origin(), bearer)).startsWith("200");
    assertThat(send(runs, "{}", host(), origin())).startsWith("401");
    assertThat(post("runs", token.substring(1), "{}")).startsWith("401");
    assertThat(post("runs", ticket, "{}")).startsWith("401");
    assertThat(post("enter", ticket, "")).startsWith("401");
    assertThat(post("enter", URI.create(link(1)).getFragment(), "")).startsWith("200");
    assertThat(send(runs, "{}", host(), bearer)).startsWith("403").contains("Origin header");
    for (String other : List.of("null", "http://other.test", "http://127.0.0.1:" + (port + 1))) {
      assertThat(send(runs, "{}", host(), "Origin: " + other, bearer))
          .startsWith("403")
          .contains("Origin header");
    }
    assertThat(
            send(
                runs,
                "{}",
                "Host: other.test:" + port,
                "Origin: http://other.test:" + port,
                bearer))
        .startsWith("403")
        .contains("Host header");
    assertThat(send("GET /api/runs", "", host(), origin(), bearer)).startsWith("405");

    assertThat(send("GET /", "", host()))
        .startsWith("200")
        .contains("default-src 'none'", "frame-ancestors 'none'")
        .doesNotContain(token);
    assertThat(send("GET /", "", "Host: other.test:" + port)).startsWith("403");
    assertThat(send("GET /../Keys.class", "", host())).startsWith("404");
    assertThat(post("runs", token, "{")).startsWith("400");
    assertThat(post("runs", token, " ".repeat((4 << 20) + 1))).startsWith("413");
    assertThat(call("runs", "count", -1)).startsWith("409").contains("malformed");
    assertThat(call("events", "run", "..")).startsWith("409").contains("no run is named");
    assertThatThrownBy(() -> new Socket(InetAddress.ofLiteral(WebServer.PUBLIC), port).close())
        .hasMessageContaining("refused");
    berm("ui", "--port", "" + port).isRefused("in use", "--port");
    berm("ui", "--port", "http").isRefused("not a port");
  }

  @Test
  void aSandboxThatIsGrantedThePortCannotAnswerItsOwnQuestion() throws Exception {
    closing(new WebServer(WebServer.PUBLIC, 80));
    enter();
    Shell shell = new Shell(this, "--network", "ask", "--host-port", "" + port);
    Callable<String> asking = shell.start("curl -sS allowed.test");
    RunningCommand.until("it asks", () -> call("runs").contains("\"seconds_left\""));
    String answer =
        "curl -sS -H '%s' -d '%s' 127.0.0.1:%d/api/answer"
            .formatted(
                origin(),
                Json.write(Json.object("run", shell.id(), "question", 1, "answer", "once")),
                port);

    assertThat(shell.execute(answer)).contains("the token is missing");
    assertThat(call("runs")).contains("\"seconds_left\"");
    unconfined(answer + " -f -H 'Authorization: Bearer " + token + "'").ok();
    assertThat(asking.call()).isEqualTo("hello");
  }

  @Test
  void theServerItselfWantsConsentAndTheStateThatWasShown() throws Exception {
    confined("echo first >.mcp.json", "--review").ok();
    folder = makeFolder(home.resolve("elsewhere"));
    confined("true").ok();
    String foreign = String.valueOf(events("start").getFirst().get("run"));
    folder = project;
    enter();
    String run = member(call("runs"), "id");
    String seen = member(call("changes", "run", run), "seen");
    List<Integer> rows = List.of(0);

    assertThat(call("events", "run", foreign)).contains("no run is named");
    assertThat(call("apply", "run", run, "seen", seen, "rows", rows))
        .contains("needs your consent");
    assertThat(call("discard", "run", run, "seen", seen, "rows", List.of(1))).contains("malformed");
    confined("echo other >.mcp.json", "--continue").ok();
    assertThat(call("apply", "run", run, "seen", seen, "rows", rows, "protected", true))
        .contains("no longer as shown");
    assertThat(path(".mcp.json")).doesNotExist();

    seen = member(call("changes", "run", run), "seen");
    write(".mcp.json", "mine");
    assertThat(
            call("apply", "run", run, "seen", seen, "rows", rows, "protected", true, "force", true))
        .contains("no longer as shown");
    seen = member(call("changes", "run", run), "seen");
    assertThat(call("apply", "run", run, "seen", seen, "rows", rows, "protected", true))
        .contains("has changed outside");
    assertThat(
            call("apply", "run", run, "seen", seen, "rows", rows, "protected", true, "force", true))
        .startsWith("200");
    assertThat(read(".mcp.json")).isEqualTo("other\n");
    berm("undo").ok();
    assertThat(read(".mcp.json")).isEqualTo("mine");
  }

  @Test
  void theServerItselfUndoesOnlyWhatWasShownAndAgreed() throws Exception {
    confined("touch a b").ok();
    write("b", "mine");
    enter();
    String run = member(call("runs"), "id");
    String seen = member(call("undoable", "run", run), "seen");

    assertThat(call("undo", "run", run, "rest", true)).contains("no longer as shown");
    assertThat(call("undo", "run", run, "seen", seen)).contains("has changed outside");
    assertThat(call("undo", "run", run, "seen", seen, "step", -1)).contains("malformed");
    assertThat(call("undoable", "run", run, "step", 2)).contains("only 1 step");
    assertThat(call("excerpt", "run", run, "paths", List.of(1))).contains("malformed");
    assertThat(path("a")).exists();
    assertThat(call("undo", "run", run, "seen", seen, "rest", true)).contains("and left 1");
    assertThat(unconfined("ls; cat b").ok()).isEqualTo("b\nmine");
  }

  @Test
  void aLongPatchSaysThatItIsCutAndCommitsLandWithTheirFiles() throws Exception {
    write("old", "text\n");
    commitAll();
    confined("seq 200000 >long; git mv old renamed; git commit -qm second", "--review").ok();
    enter();
    String run = member(call("runs"), "id");
    String listing = call("changes", "run", run);
    String seen = member(listing, "seen");

    assertThat(listing)
        .containsSubsequence("\"long\"", "\"renamed\"", "git's own", "\"subject\":\"second\"");
    assertThat(call("patch", "run", run, "seen", seen, "rows", List.of(0)))
        .contains("+1000\\n", "\"cut\":true")
        .doesNotContain("+199999");
    assertThat(call("patch", "run", run, "seen", seen, "rows", List.of(1)))
        .contains("rename from old", "\"cut\":false");
    assertThat(call("apply", "run", run, "seen", seen, "rows", List.of(1, 2)))
        .contains("with 1 still held");
    assertThat(unconfined("git status --short; git log -1 --format=%s; ls").ok())
        .isEqualTo("second\nrenamed");
  }
}
