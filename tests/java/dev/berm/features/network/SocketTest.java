package dev.berm.features.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.Shell;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Grants of Unix sockets: a real Redis, and mocks of the sockets that give away the machine. */
@OneUser
class SocketTest extends KernelFixture {
  private static final Path REDIS = TOOLS.resolve("redis");

  /** Takes a path to bind, and optionally a name for the process. Tells each client that path. */
  private static final String MOCK =
      """
      import os, socket, sys
      if sys.argv[2:]:
          open("/proc/self/comm", "w").write(sys.argv[2])
      server = socket.socket(socket.AF_UNIX)
      server.bind(sys.argv[1])
      server.listen()
      print("listening", flush=True)
      while True:
          try:
              client = server.accept()[0]
              client.sendall(b"reached " + sys.argv[1].encode())
              client.close()
          except OSError:
              pass
      """;

  private static String dial(Object path) {
    return "python3 -c 'import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); print(s.recv(200).decode())' "
        + path;
  }

  private RunningCommand mock(Path socket, String... name) throws Exception {
    makeFolder(socket.getParent());
    Files.deleteIfExists(socket);
    List<String> command = new ArrayList<>(List.of("/usr/bin/python3", "-c", MOCK, "" + socket));
    command.addAll(List.of(name));
    return start(command).awaitOutput("listening");
  }

  private RunningCommand redis(Path socket) throws Exception {
    makeFolder(socket.getParent());
    String server = REDIS + "/bin/redis-server";
    return start(List.of(server, "--port", "0", "--save", "", "--unixsocket", "" + socket))
        .awaitOutput("eady to accept");
  }

  private static String cli(Path socket, String request) {
    return REDIS + "/bin/redis-cli -s " + socket + " " + request;
  }

  @ParameterizedTest
  @CsvSource({"bubblewrap, false", "bubblewrap, true", "landlock, false"})
  void aDatabaseIsReachedAcrossItsRestartUntilItIsDenied(String backend, boolean masksSockets)
      throws Exception {
    if (masksSockets) {
      without("once-landlock-9");
    }
    Path outside = base.resolve("run/db.sock");
    Path inProject = path(".db/db.sock");
    Map<Path, RunningCommand> servers =
        Map.of(outside, redis(outside), inProject, redis(inProject));
    Shell shell =
        new Shell(this, "--backend", backend, "--read", "" + REDIS, "--socket", ".db/db.sock");
    assertThat(unconfined(cli(outside, "ping")).ok()).isEqualTo("PONG");
    assertThat(shell.execute(cli(outside, "ping"))).contains("Could not connect");
    berm("allow", "--socket", "" + outside).ok();
    for (Path socket : List.of(outside, inProject)) {
      assertThat(shell.execute(cli(socket, "incr visits"))).isEqualTo("1");
      unconfined(cli(socket, "shutdown")).ok();
      Objects.requireNonNull(servers.get(socket)).finish().ok();
      assertThat(shell.execute(cli(socket, "ping"))).doesNotContain("PONG");
      redis(socket);
      RunningCommand.until("it is back", () -> shell.execute(cli(socket, "ping")).equals("PONG"));

      Callable<String> waiting = shell.start(cli(socket, "blpop queue 0"));
      RunningCommand.until(
          "it waits",
          () -> unconfined(cli(socket, "info clients")).ok().contains("blocked_clients:1"));
      assertThat(berm("deny", "--socket", "" + socket).exits(0).err())
          .contains("closed 1 connection");
      assertThat(waiting.call()).contains("closed the connection");
      assertThat(shell.execute(cli(socket, "ping"))).contains("Could not connect");
    }
    berm("allow", "--socket", "" + inProject).ok();
    assertThat(shell.execute(cli(inProject, "ping"))).isEqualTo("PONG");
    assertThat(berm("log", "--all").ok())
        .containsSubsequence(
            "allowed  socket " + outside + ": berm allow --socket",
            "deny --socket " + outside,
            "allowed  socket " + inProject + ": --socket .db/db.sock");
  }

  @Test
  void aPolicyNeedsTrustAndItsServerMayStartLater() throws Exception {
    Path real = base.resolve("real/db.sock");
    makeFolder(real.getParent());
    Path link = Files.createSymbolicLink(base.resolve("link"), real.getParent()).resolve("db.sock");
    write("berm.toml", "network.sockets = [\"" + link + "\", \"~/db.sock\", \"db.sock\"]\n");
    confined("true").isRefused("berm trust");
    berm("trust").ok();
    Shell shell = new Shell(this);
    for (Path socket : List.of(real, home.resolve("db.sock"), path("db.sock"))) {
      mock(socket);
      RunningCommand.until(
          "it answers", () -> shell.execute(dial(socket)).equals("reached " + socket));
    }
    assertThat(shell.execute(dial(link))).isEqualTo("reached " + real);
    assertThat(shell.running().finish().exits(0).err()).contains(real + " does not exist");
    confined(dial(real), "--network", "none").failsWith("No such file");
  }

  @Test
  void nothingThatASandboxCanDoInItsFolderRedirectsAGrant() throws Exception {
    Path granted = path("db/a.sock");
    Path other = path("other/a.sock");
    Path outside = base.resolve("outside/a.sock");
    for (Path socket : List.of(granted, other, outside)) {
      mock(socket);
    }
    Files.createSymbolicLink(path("link.sock"), outside);
    confined("true", "--socket", "link.sock").isRefused("a link that a sandbox could have changed");
    // Its alias is in the sandbox's own root, and so leads to the relay whatever is in the project.
    Path alias = Files.createSymbolicLink(base.resolve("alias.sock"), granted);
    Shell shell = new Shell(this, "--socket", "" + alias);
    assertThat(shell.execute(dial(alias))).isEqualTo("reached " + granted);
    for (String change :
        List.of(
            "mv db first && mv other db",
            "mv db other && mkdir db && ln other/a.sock db/a.sock",
            "rm db/a.sock && ln -s " + outside + " db/a.sock",
            "rm -r db && ln -s " + outside.getParent() + " db")) {
      assertThat(unconfined(change + " && " + dial(alias)).ok()).startsWith("reached");
      assertThat(shell.execute(dial(alias))).as(change).doesNotContain("reached");
    }
    assertThat(berm("log").ok())
        .contains("its server made it as " + other, "its path now passes a link");
    unconfined("rm db && mv other db").ok();
    confined("true", "--socket", "db/a.sock").isRefused("a sandbox could have moved it here");
  }

  @Test
  void aSocketThatGivesAwayTheMachineIsRefusedUnderAnyName() throws Exception {
    Path engine = base.resolve("mock/docker.sock");
    Path database = base.resolve("mock/db.sock");
    Path agent = base.resolve("mock/plain");
    mock(engine);
    mock(agent);
    mock(base.resolve("mock/named"), "tmux: server");
    mock(home.resolve(".aws/db.sock"));
    RunningCommand harmless = mock(database);
    Files.createSymbolicLink(base.resolve("mock/link"), engine);
    Files.createLink(base.resolve("mock/hard"), engine);
    env.put("SSH_AUTH_SOCK", agent.toString());
    confined("touch ran", "--socket", "" + engine).isRefused("a container engine");
    assertThat(path("ran")).doesNotExist();

    Shell shell = new Shell(this);
    Map<Path, String> reasons =
        Map.of(
            base.resolve("mock/link"),
            "a container engine",
            base.resolve("mock/hard"),
            "a container engine",
            base.resolve("mock/named"),
            "'tmux: server' listens there",
            agent,
            "a key agent",
            home.resolve(".aws/db.sock"),
            "hidden by",
            path("~/.local/state/berm/runs/" + shell.id() + "/control"),
            "steers Berm",
            base.resolve("mock"),
            "not a socket",
            base.resolve("mock/absent"),
            "does not exist");
    for (Map.Entry<Path, String> refused : reasons.entrySet()) {
      berm("allow", "--socket", "" + refused.getKey()).isRefused(refused.getValue());
    }
    berm("allow", "--socket", "" + database, "--socket", "" + engine).isRefused("container engine");
    berm("deny", "--socket", "" + database).isRefused("not granted");
    assertThat(events("change")).isEmpty();

    berm("allow", "--socket", "" + database).ok();
    assertThat(shell.execute(dial(database))).isEqualTo("reached " + database);
    harmless.close();
    mock(database, "dockerd");
    assertThat(unconfined(dial(database)).ok()).startsWith("reached");
    assertThat(shell.execute(dial(database))).doesNotContain("reached");
    assertThat(shell.running().finish().err()).contains("dockerd listens there");
  }
}
