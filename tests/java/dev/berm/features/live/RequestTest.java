package dev.berm.features.live;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.Shell;
import dev.berm.harness.TmuxSession;
import dev.berm.harness.UiFixture;
import dev.berm.harness.User;
import dev.berm.harness.WebServer;
import dev.berm.session.control.RunControl;
import dev.berm.state.Json;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;

/** {@code berm request} inside a sandbox, and the user's answers outside. */
@OneUser(value = User.ROOT, always = true) // this JVM steers the runs, as only their owner can
class RequestTest extends UiFixture {
  private static String request(String grant) {
    return "berm request " + grant + " --reason 'the task needs it'; echo status $?";
  }

  private static void awaitRequests(Shell shell, int count) throws Exception {
    RunControl control = shell.control();
    RunningCommand.until("the requests wait", () -> control.requests().size() == count);
  }

  @Test
  void theUserAnswersAndNeitherTheSandboxNorAScriptForHostsCan() throws Exception {
    closing(new WebServer(WebServer.PUBLIC, 80));
    int page = URI.create(serve("")).getPort();
    Shell shell = new Shell(this, "--host-port", Integer.toString(page));
    Callable<String> asking = shell.start(request("--allow-host ALLOWED.test"));
    awaitRequests(shell, 1);
    assertThat(berm("ask", "--json").json())
        .containsEntry("questions", List.of())
        .containsEntry(
            "requests",
            List.of(
                Json.object(
                    "request", 1,
                    "flag", "--allow-host",
                    "value", "allowed.test",
                    "reason", "the task needs it")));

    berm("ask", "--question", "1", "--answer", "run").isRefused("question 1 is not waiting");
    assertThat(shell.execute("berm ask --grant 1")).contains("only \"berm request\" works");
    assertThat(shell.execute("berm request --grant 1 --reason x")).contains("cannot be requested");
    assertThat(shell.execute(BERM + " ask $BERM_RUN --grant 1; echo $?")).matches("(?s).*12[567]");
    String post =
        "curl -sS -H 'Origin: http://localhost:%1$s' localhost:%1$s/api/grant -d '{\"run\": \"%2$s\", \"request\": 1}'"
            .formatted(page, shell.id());
    assertThat(shell.execute(post)).contains("the token is missing");
    String control = path("~/.local/state/berm/runs/" + shell.id() + "/control").toString();
    assertThat(shell.execute(request("--socket " + control))).contains("cannot allow", "status 1");
    berm("allow", "--socket", control).isRefused(control);
    assertThat(shell.execute("curl -sS allowed.test")).contains("Could not resolve host");

    assertThat(berm("ask", "--grant", "1").exits(0).err()).contains("allowed --allow-host");
    assertThat(asking.call()).contains("the user granted --allow-host allowed.test", "status 0");
    assertThat(shell.execute("curl -sS allowed.test")).isEqualTo("hello");
    berm("ask", "--refuse", "1").isRefused("request 1 is not waiting");

    // An answer that comes after the wait, and a rule in place of an answer.
    assertThat(shell.execute(request("--wait 0 --allow-host other.test")))
        .contains("no answer yet", "status 2");
    shell.execute(request("--wait 0 --allow-host sub.allowed.test"));
    shell.execute(request("--wait 0 --allow-host last.test"));
    shell.control().reply(2, false);
    shell.control().allow("*.allowed.test");
    assertThat(shell.execute(request("--allow-host other.test")))
        .contains("the user refused", "status 1");
    assertThat(shell.execute(request("--allow-host sub.allowed.test"))).contains("status 0");
    assertThat(shell.execute("cat $BERM_REFUSALS")).contains("granted --allow-host sub.allowed");
    assertThat(shell.running().finish().err())
        .contains("the sandbox asked for --allow-host last.test, and got no answer");
    assertThat(events("request"))
        .filteredOn(event -> event.containsKey("answer"))
        .extracting(event -> event.get("value"), event -> event.get("answer"))
        .containsExactly(
            tuple("allowed.test", "yes"),
            tuple("other.test", "no"),
            tuple("sub.allowed.test", "rule"),
            tuple("last.test", "ended"));
  }

  @Test
  void pathsPortsAndSocketsAreGrantedAsTheUserSawThem() throws Exception {
    write("~/data/file", "granted");
    write("~/data/.env", "KEY=made-up");
    write("~/swapped/file", "shown");
    write("~/private/file", "private");
    makeFolder(path("~/out"));
    int port = closing(new WebServer(WebServer.LOOPBACK, 0)).port();
    Path socket = makeFolder(path("~/db")).resolve("socket");
    write(
        "server.py",
        """
        import socket, sys
        server = socket.socket(socket.AF_UNIX)
        server.bind(sys.argv[1])
        server.listen()
        print("listening", flush=True)
        while True:
            with server.accept()[0] as client:
                if client.recv(999):
                    client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\nrows")
        """);
    start(List.of("/bin/sh", "-c", "exec python3 server.py " + socket)).awaitOutput("listening");
    Shell shell = new Shell(this);
    shell.execute("ln -s ~/data link");
    Callable<String> reading = shell.start(request("--read link"));
    awaitRequests(shell, 1);
    for (String grant :
        List.of("--write ~/out", "--host-port " + port, "--socket " + socket, "--read ~/swapped")) {
      assertThat(shell.execute(request("--wait 0 " + grant))).endsWith("status 2");
    }
    assertThat(berm("ask").ok()).startsWith("request 1: --read " + path("~/data") + "\n");
    String use =
        "cat ~/data/file; echo; touch ~/out/made; curl -s localhost:%s; curl -s --unix-socket %s localhost"
            .formatted(port, socket);
    assertThat(shell.execute(use)).doesNotContain("granted", "hello", "rows");

    shell.execute("ln -sfn ~/private link");
    unconfined("rm -r ~/swapped && ln -s private ~/swapped").ok();
    RunControl control = shell.control();
    for (int number = 1; number <= 4; number++) {
      control.reply(number, true);
    }
    berm("ask", "--grant", "5").isRefused("a link has been put in that path");
    assertThat(reading.call()).contains("granted --read " + path("~/data"), "status 0");
    assertThat(shell.execute(use)).isEqualTo("granted\nhellorows");
    assertThat(path("~/out/made")).exists();
    assertThat(shell.execute("cat link/file ~/swapped/file ~/private/file ~/data/.env"))
        .doesNotContain("shown", "made-up")
        .containsPattern("(?s)(No such file.*){3}");

    // An old yes is not repeated once the user has taken the grant back.
    berm("deny", "--read", path("~/data").toString()).ok();
    assertThat(shell.execute(request("--wait 0 --read ~/data"))).endsWith("status 2");
    berm("allow", "--read", path("~/data").toString()).ok();
    assertThat(control.requests()).isEmpty();
  }

  @Test
  void aRefusalDoesNotShowWhetherAHiddenFileExists() throws Exception {
    String script =
        """
        ln -sfn ~/.ssh/id_ed25519 key; ln -sfn ~/.ssh/folder/../../project around
        for path in ~/.ssh/id_ed25519 ~/.aws ~/.netrc ~/other/.env ~/diary ~/alias key around; do
          for flag in --read --write --socket; do
            berm request --wait 0 $flag $path --reason probe 2>&1; echo status $?
          done
        done
        berm request --wait 0 --write .git/hooks --reason probe 2>&1
        cat $BERM_REFUSALS
        """;
    commitAll();
    write("~/policy.toml", "files.hide = ['~/diary']");
    String[] options = {"--policy", path("~/policy.toml").toString()};
    String absent = confined(script, options).ok();
    assertThat(absent.lines().filter(line -> line.startsWith("status"))).containsOnly("status 1");

    for (String file :
        List.of(".ssh/id_ed25519", ".aws/credentials", ".netrc", "other/.env", "diary")) {
      write("~/" + file, "KEY=made-up");
    }
    unconfined("ln -s .aws ~/alias && ln -s /usr/share ~/.ssh/folder").ok();
    assertThat(confined(script, options).ok().lines())
        .zipSatisfy(absent.lines().toList(), (now, before) -> assertThat(now).isEqualTo(before));
    assertThat(events("request"))
        .hasSize(25)
        .allSatisfy(event -> assertThat(event).containsEntry("verdict", "denied"))
        .anySatisfy(event -> assertThat(event.get("error")).asString().contains("credentials"));
  }

  @Test
  void malformedRequestsAndFloodsAreRefusedAtOnce() throws Exception {
    String script =
        """
        ask() { berm request --wait 0 "$@" 2>&1; }
        ask --read /usr
        ask --read /usr --read /etc --reason both
        ask --host-port 70000 --reason port
        ask --allow-host '*' --reason all
        ask --allow-host a.test --reason "$(printf %0501d 0)"
        ask --allow-host a.test --reason "$(printf %020000d 0)"
        ask --allow-host a.test --wait 601 --reason long
        ask --read /usr --reason known
        ask --allow-host denied.test --reason denied
        ask --allow-host 10.9.8.7 --reason private
        for i in $(seq 17); do ask --allow-host $i.test --reason flood; done | tail -n 2
        """;
    String policy = write("~/policy.toml", "network.deny = ['denied.test']").toString();
    assertThat(confined(script, "--policy", policy).ok().lines())
        .zipSatisfy(
            List.of(
                "--reason TEXT",
                "exactly one grant",
                "--host-port: ",
                "not a host pattern",
                "at most 500 characters",
                "too long",
                "from 0 to 600",
                "--read /usr is allowed already",
                "start another without it",
                "a request cannot open",
                "no answer yet",
                "16 requests are waiting"),
            (line, expected) -> assertThat(line).contains(expected));
    String flood = "for i in $(seq 101); do berm request --allow-host a.test --reason x; done 2>&1";
    List<String> lines = confined(flood, "--network", "none").exits(1).out().lines().toList();
    assertThat(lines.get(99)).contains("--network none", "start another without it");
    assertThat(lines.get(100)).contains("at most 100 requests");
    berm("request", "--read", "/usr").isRefused("only inside a sandbox");
  }

  @Test
  void aNotificationIsPlainTextFromTheSystemsProgramAndAPersonAnswers() throws Exception {
    Path system = makeFolder(base.resolve("system"));
    String record = "#!/bin/sh\nprintf '%%s\\n' \"$@\" $DBUS_SESSION_BUS_ADDRESS $TOKEN end >>%s\n";
    write("~/notified", "");
    write(system + "/notify-send", record.formatted(path("~/notified")));
    write("~/bin/notify-send", record.formatted(path("~/planted")));
    // In this JVM's own mount namespace, over any real one.
    boolean real = Files.exists(Path.of("/usr/bin/notify-send"));
    String target = real ? "/usr/bin/notify-send" : "/usr/local/bin";
    asRoot("mount", "--bind", real ? system + "/notify-send" : system.toString(), target);
    closing(() -> asRoot("umount", "--lazy", target));
    env.putAll(
        Map.of(
            "PATH", path("~/bin") + ":" + env.get("PATH"),
            "DBUS_SESSION_BUS_ADDRESS", "made-up-bus",
            "TOKEN", "made-up-token"));

    Instant start = Instant.now();
    Shell shell = new Shell(this);
    write("reason", "-u <b>a&b</b> \\074 $(id)\033[2J\n      Grant nothing?");
    String ask = "berm request --allow-host %s --reason=\"$(cat reason)\" --wait %s";
    Callable<String> first = shell.start(ask.formatted("allowed.test", 600));
    RunningCommand.until("the user is notified", () -> read("~/notified").endsWith("end\n"));
    shell.execute("for i in 1 2 3 4 5 6 7 8; do " + ask.formatted("$i.test", 0) + "; done");
    assertThat(read("~/notified").lines())
        .startsWith(
            "--app-name=Berm",
            "--",
            "Berm: a sandbox asks for --allow-host allowed.test",
            "Answer with: berm ask " + shell.id(),
            "The sandbox says: -u ?b?a?b?/b? ?074 $(id)?x1b[2J Grant nothing?",
            "made-up-bus",
            "end");
    assertThat(path("~/planted")).doesNotExist();

    TmuxSession session = closing(new TmuxSession(this));
    session.enter("berm ask").awaitLine(".*the sandbox says: .*\\\\x1b\\[2J Grant nothing\\?");
    session.awaitLine("Grant --allow-host allowed.test for this run\\?.*").enter("r");
    session.enter("n").awaitLine("Grant --allow-host 1.test for this run\\?.*").enter("y");
    session.awaitLine("berm: allowed --allow-host 1.test.*");
    assertThat(first.call()).contains("the user refused");
    assertThat(berm("log", "--all").ok())
        .contains("asked    request 1 --allow-host allowed.test; the sandbox says: -u <b>")
        .contains("notified request 1 with ", "allowed  request 2 --allow-host 1.test: yes");
    assertThat(read("~/notified").lines().filter("end"::equals).count())
        .as("at most one in ten seconds, however slow this machine is")
        .isLessThanOrEqualTo(1 + Duration.between(start, Instant.now()).toSeconds() / 10);
  }

  @Test
  void theBriefingJoinsTheUsersOwnInstructionsAndNeverShowsAHiddenFile() throws Exception {
    write("~/.claude/CLAUDE.md", "shared rules");
    write("~/.ssh/id_ed25519", "made-up-private-key");
    write("~/.gemini/settings.json", "{}");
    makeFolder(path("~/.codex"));
    unconfined(
            "ln -s ../.claude/CLAUDE.md ~/.codex/AGENTS.md && ln -s ../.ssh/id_ed25519 ~/.gemini/GEMINI.md")
        .ok();
    String script =
        """
        for file in $CLAUDE_CONFIG_DIR/CLAUDE.md $CODEX_HOME/AGENTS.override.md ~/.gemini/GEMINI.md \
          $AIDER_READ ${COPILOT_CUSTOM_INSTRUCTIONS_DIRS#/own,}/*; do
          echo $(head -n 1 $file): $(grep -c 'berm request' $file)
        done
        echo $OPENCODE_CONFIG_CONTENT | sed "s,$BERM_BRIEFING,BRIEFING,"
        """;
    String options =
        "--profile claude --profile codex --profile gemini --profile copilot --profile opencode"
            + " --profile aider --env COPILOT_CUSTOM_INSTRUCTIONS_DIRS=/own"
            + " --env OPENCODE_CONFIG_CONTENT={\"instructions\":[\"own.md\"]} --backend ";
    for (String backend : List.of("landlock", "bubblewrap")) {
      assertThat(confined(script, (options + backend).split(" ", -1)).ok().lines())
          .as(backend)
          .containsExactly(
              "shared rules: 1",
              "shared rules: 1",
              "# The Berm sandbox: 1",
              "# The Berm sandbox: 1",
              "# The Berm sandbox: 1",
              "{\"instructions\":[\"own.md\",\"BRIEFING\"]}");
    }
    assertThat(read("~/.claude/CLAUDE.md")).isEqualTo("shared rules");
    assertThat(project).isEmptyDirectory();

    // The sandbox may read this file, but only without its password.
    write(".aider.conf.yml", "read: CONVENTIONS.md\n");
    commitAll();
    unconfined(
            "git remote add origin https://me:made-up-password@allowed.test/x && ln -sf $PWD/.git/config ~/.gemini/GEMINI.md && grep password ~/.gemini/GEMINI.md")
        .ok();
    String look = "echo \"[$AIDER_READ]\"; cat ~/.gemini/GEMINI.md";
    assertThat(confined(look, "--profile", "aider", "--profile", "gemini").ok())
        .startsWith("[]\n# The Berm sandbox")
        .doesNotContain("made-up-password");
  }
}
