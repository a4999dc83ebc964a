package dev.berm.features.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RawServer;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.Shell;
import dev.berm.harness.User;
import dev.berm.harness.WebServer;
import dev.berm.session.control.RunControl;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** {@code berm allow}, {@code berm deny} and the control socket. */
@OneUser(User.ROOT)
class SteeringTest extends GatewayFixture {
  private static final String GET = "curl -sS --fail ";

  /** Field case S5. */
  @Test
  void whatWasDeniedStaysDeniedAfterABrokenRule() throws Exception {
    WebServer web = http(this::echo);
    policy("[network]\nallow = [\"*.test\"]\ndeny = [\"other.test\"]\n");
    Shell shell = new Shell(this);
    assertThat(shell.execute(GET + "allowed.test/before")).isEqualTo("GET /before");
    berm("deny", "allowed.test").ok();
    berm("allow", "*").isRefused("not a host pattern");
    berm("allow", "allowed.test:99999").isRefused("not a port");
    berm("deny", "http://sub.allowed.test/").isRefused("write the host alone");
    berm("allow", "other.test").isRefused("config.toml:3", "holds for the whole run");
    berm("allow", "localhost:8080").isRefused("--host-port");
    policy("[network\ndeny = ");
    assertThat(shell.execute(GET + "allowed.test/never")).contains("Could not resolve");
    assertThat(shell.execute(GET + "sub.allowed.test/untouched")).isEqualTo("GET /untouched");
    berm("allow", "*.test").ok();
    assertThat(shell.execute(GET + "other.test/never")).contains("Could not resolve");
    assertThat(shell.execute(GET + "allowed.test/after")).isEqualTo("GET /after");
    assertThat(web.requests()).containsExactly("GET /before", "GET /untouched", "GET /after");
    assertThat(events("change"))
        .extracting(event -> event.get("action") + " " + event.get("pattern"))
        .containsExactly("deny allowed.test", "allow *.test");
  }

  @Test
  void denyResetsOpenConnectionsAndForgetsVerdicts() throws Exception {
    AtomicInteger ended = new AtomicInteger();
    RawServer.Handler stream =
        socket -> {
          RawServer.head(socket);
          RawServer.send(socket, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nbegun\n");
          awaitEnd(socket, ended);
        };
    rawTls(stream);
    closing(new RawServer(WebServer.PUBLIC, 80, stream));
    int local = closing(new RawServer(WebServer.LOOPBACK, 0, stream)).port();
    WebServer busy = closing(new WebServer(WebServer.PUBLIC, 0));
    policy(ALLOW, OPEN_RULE);
    String target = "sub.allowed.test:" + busy.port();
    Shell shell = new Shell(this, "--host-port", "" + local, "--allow-host", target);
    Callable<String> opened = hold(shell, "https://allowed.test", "opened");
    Callable<String> spliced = hold(shell, "http://other.test", "spliced");
    Callable<String> hostPort = hold(shell, "http://localhost:" + local, "local");

    assertThat(berm("deny", "allowed.test").exits(0).err()).contains("closed 1 connection");
    assertThat(opened.call()).contains("reset by peer");
    assertThat(berm("deny", WebServer.PUBLIC + ":80").exits(0).err())
        .contains("closed 1 connection");
    assertThat(spliced.call()).contains("reset by peer");
    assertThat(berm("deny", "127.0.0.1").exits(0).err()).contains("closed 1 connection");
    assertThat(hostPort.call()).contains("reset by peer");
    RunningCommand.until("each server has lost its client", () -> ended.get() == 3);

    // It keeps the stand-in address and the gateway's verdict in use, and notes the first try
    // that starts after the denial has returned.
    write(
        "hammer.py",
        """
        import os, socket, sys
        address = (socket.gethostbyname("sub.allowed.test"), int(sys.argv[1]))
        while True:
            last = os.path.exists("denied")
            try:
                with socket.create_connection(address) as s:
                    s.sendall(b"GET /%s HTTP/1.0\\r\\n\\r\\n" % (b"late" if last else b"early"))
                    s.recv(99)
            except OSError:
                pass
            if last:
                break
        """);
    Callable<String> hammer = shell.start("python3 hammer.py " + busy.port());
    RunningCommand.until("requests arrive", () -> !busy.requests().isEmpty());
    berm("deny", target).ok();
    write("denied", "");
    assertThat(hammer.call()).isEmpty();
    assertThat(busy.requests()).containsOnly("GET /early");
    assertThat(berm("log", "--all").ok())
        .containsSubsequence("deny allowed.test", "close allowed.test:443");
  }

  @Test
  void portsAreGivenAndTakenWithTheirConnections() throws Exception {
    AtomicInteger ended = new AtomicInteger();
    RawServer.Handler stream =
        socket -> {
          RawServer.head(socket);
          RawServer.send(socket, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nbegun\n");
          awaitEnd(socket, ended);
        };
    String first = "" + closing(new RawServer(WebServer.LOOPBACK, 0, stream)).port();
    String later = "" + closing(new RawServer(WebServer.LOOPBACK, 0, stream)).port();
    closing(new WebServer(WebServer.LOOPBACK, 3000));
    policy("[network]\ndeny = [\"localhost:2222\"]\n");
    Shell shell = new Shell(this, "--host-port", first);
    shell.start(
        "node -e 'require(\"http\").createServer((q, r) => r.write(\"begun\\n\")).listen(3000, () => fs.writeFileSync(\"up\", \"\"))'");
    RunningCommand.until("the server listens", () -> Files.exists(path("up")));

    berm("allow", "--host-port", later, "--publish", "3500", "--host-port", "3000")
        .isRefused("offer port 3000", "already in use");
    berm("allow", "--host-port", "2222").isRefused("config.toml:2", "holds for the whole run");
    berm("allow", "--publish", first).isRefused("loop");
    assertThat(shell.execute(GET + "localhost:" + later)).contains("curl: (7)");
    unconfined(GET + "localhost:3500").exits(7);
    assertThat(events("change")).isEmpty();

    assertThat(berm("allow", "--host-port", later, "--publish", "3000").exits(0).err())
        .contains("port 3000 is at localhost:3001");
    berm("allow", "--host-port", "3001").isRefused("loop");
    List<Callable<String>> held =
        List.of(hold(shell, "[::1]:" + later, "later"), hold(shell, "localhost:" + first, "first"));
    RunningCommand visitor = start(List.of("curl", "-sSN", "localhost:3001")).awaitOutput("begun");
    assertThat(
            berm("deny", "--host-port", first, "--host-port", later, "--publish", "3000")
                .exits(0)
                .err())
        .contains("--host-port " + first + ": closed 1 connection", "--publish 3000: closed 1");
    for (Callable<String> curl : held) {
      assertThat(curl.call()).contains("reset by peer");
    }
    visitor.finish().failsWith("reset by peer");
    RunningCommand.until("each server has lost its client", () -> ended.get() == 2);
    assertThat(shell.execute(GET + "localhost:" + first)).contains("curl: (7)");
    unconfined(GET + "localhost:3001").exits(7);
    assertThat(berm("runs").ok()).doesNotContain("port 3000");
  }

  private static void awaitEnd(Socket socket, AtomicInteger ended) throws IOException {
    try {
      socket.getInputStream().readAllBytes();
    } finally {
      ended.incrementAndGet();
    }
  }

  private Callable<String> hold(Shell shell, String url, String file) throws Exception {
    Callable<String> curl = shell.start(GET + "-N -o " + file + " " + url);
    RunningCommand.until(
        url + " streams", () -> Files.exists(path(file)) && read(file).contains("begun"));
    return curl;
  }

  @Test
  void theRightRunIsSteeredOrTheErrorSaysWhyNot() throws Exception {
    http(this::echo);
    berm("allow", "other.test").isRefused("no live run");
    env.put("XDG_STATE_HOME", makeFolder(base.resolve("long".repeat(40))).toString());
    policy(OPEN_RULE);
    Shell bare = new Shell(this);
    Shell none = new Shell(this, "--network", "none");
    String id = bare.id();
    berm("allow", "other.test").isRefused("several runs", id, none.id());
    berm("allow", "other.test", none.id()).isRefused("--network none");
    berm("allow", "allowed.test", id).isRefused("request rules");
    berm("allow", "other.test", id).ok();
    assertThat(bare.execute(GET + "other.test")).isEqualTo("GET /");
    assertThat(none.execute(GET + "other.test")).contains("Could not resolve");

    String killed = none.id();
    none.running().close();
    none.running().handle().onExit().join();
    berm("deny", "other.test", killed).isRefused("has ended");

    String pid = "" + bare.running().supervisor().pid();
    asRoot("sh", "-c", "kill -STOP " + pid);
    berm("deny", "other.test").isRefused("suspended", "nothing was changed");
    asRoot("sh", "-c", "kill -CONT " + pid);
    assertThat(bare.execute(GET + "other.test")).isEqualTo("GET /");
    Path socket = Path.of(env.get("XDG_STATE_HOME"), "berm/runs", id, "control");
    assertThat(socket).exists();
    bare.running().finish().ok();
    assertThat(socket).doesNotExist();
  }

  @Test
  void aSandboxWithoutANameTakesNoCommandOnItsControlSocket() throws Exception {
    Shell shell = new Shell(this);
    berm("deny", "other.test").ok();
    String name = "~/.local/state/berm/live/v1/box";
    unconfined(
            "mkdir -p %s && ln -s ../../../runs/%s/control %1$s/socket".formatted(name, shell.id()))
        .ok();
    berm("exec", "box", "touch", "made").isRefused("knows no request");
    assertThat(path("made")).doesNotExist();
  }

  /** The tests' own process is root, so only root's run takes its request. */
  @Test
  void onlyItsOwnerStopsARun() throws Exception {
    Shell shell = new Shell(this);
    RunControl control = shell.control();
    if (user.id != 0) {
      assertThatThrownBy(control::stop).hasMessageContaining("another user");
      shell.running().finish().ok();
      return;
    }
    control.stop();
    shell.running().handle().onExit().join();
    shell.running().finish().exits(143);
    assertThat(events("change").getFirst()).containsEntry("action", "stop");
    assertThatThrownBy(control::questions).hasMessageContaining("has ended");
  }
}
