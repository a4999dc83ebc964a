package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.TmuxSession;
import dev.berm.harness.User;
import dev.berm.harness.WebServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * What Linux can show of the backend for macOS: the profile's text, the launch, and the port. What
 * the profile enforces is for {@link SeatbeltConformance} to show.
 */
// The backend refuses root.
@OneUser(value = User.UNPRIVILEGED, always = true)
class SeatbeltTest extends GatewayFixture {
  private Path standIn;

  @BeforeEach
  void install() throws Exception {
    standIn = MacBuild.installFor(this);
  }

  @Override
  public RunningCommand startBerm(String... arguments) throws IOException {
    return start(Stream.concat(Stream.of(MacBuild.BERM), Stream.of(arguments)).toList());
  }

  @Test
  void whatItCannotEnforceIsRefusedByName() throws Exception {
    unconfined(BERM + " run --backend seatbelt touch ran").isRefused("needs macOS");
    confined("touch ran", "--memory", "1G").isRefused("seatbelt", "--memory 1G");
    confined("touch ran", "--pids", "50").isRefused("seatbelt", "--pids 50");
    confined("touch ran", "--review").isRefused("seatbelt", "--review");
    confined("touch ran", "--socket", "db.sock").isRefused("seatbelt", "--socket db.sock");
    assertThat(berm("doctor", "--backend", "seatbelt").ok())
        .containsPattern("Review +refused")
        .containsPattern("Time limit +yes");
    user = User.ROOT;
    env.put("HOME", makeFolder(base.resolve("root")).toString());
    confined("touch ran").isRefused("root's privileges");
    assertThat(path("ran")).doesNotExist();
  }

  @Test
  void nothingRunsUnlessTheProfileIsSeenToHold() throws Exception {
    Map<String, String> faults =
        Map.of(
            "profile", "unbound variable",
            "mark", "cannot be told from others",
            "files", "could read a file",
            "signals", "could signal a process",
            "ports", "could reach a port");
    for (Map.Entry<String, String> fault : faults.entrySet()) {
      write(standIn + "/fault", fault.getKey());
      confined("touch ran").isRefused("did not confine", fault.getValue());
    }
    assertThat(path("ran")).doesNotExist();
    write(standIn + "/fault", "");
    confined("touch ran").ok();
    assertThat(path("ran")).exists();
  }

  @Test
  void pathsStayParametersAndInnerRulesComeLast() throws Exception {
    String hostile = "a\")) (allow default) ;\\\n=b";
    folder = project = makeFolder(home.resolve(hostile));
    commitAll();
    for (String file :
        List.of("deep/er/key.pem", "locked/open/file", ".env", "~/Library/Keychains/k")) {
      write(file, "x");
    }
    closing(new WebServer(WebServer.LOOPBACK, 8122)); // so the next port is opened in its place
    berm(
            "plan",
            "--hide",
            "*.pem",
            "--hide",
            "deep/er/key.pem",
            "--protect",
            "locked",
            "--write",
            "locked/open",
            "--read",
            "~/Library",
            "--host-port",
            "11434",
            "--publish",
            "8122")
        .ok();

    List<String> words = List.of(read(standIn + "/arguments").split("\0", -1));
    assertThat(words.getFirst()).isEqualTo("-p");
    assertThat(words.subList(words.size() - 3, words.size()))
        .satisfiesExactly(
            word -> assertThat(word).isEqualTo("--"),
            word -> assertThat(word).endsWith("/berm-init"),
            word -> assertThat(word).isEqualTo("init"));
    String profile = words.get(1).replaceAll(";.*", "");
    assertThat(profile.strip()).startsWith("(version 1)\n(deny default)");
    assertThat(profile).doesNotContain(base.toString(), "allow default", "network*", "*:");
    assertThat(profile.replace("(", "")).hasSameSizeAs(profile.replace(")", ""));
    assertThat(profile.lines().filter(line -> line.contains("tcp")))
        .hasSize(4) // with the gateway's
        .contains(
            "(allow network-outbound (remote tcp \"localhost:11434\"))",
            "(allow network-outbound (remote tcp \"localhost:8123\"))",
            "(allow network-bind network-inbound (local tcp \"localhost:8123\"))");

    for (String word : words.subList(2, words.size() - 3)) {
      String[] parts = word.substring("-D".length()).split("=", 2);
      assertThat(profile).contains("(param \"" + parts[0] + "\")");
      String value = parts[1].replace(project.toString(), "P").replace(home.toString(), "~");
      profile = profile.replace("(param \"" + parts[0] + "\")", value);
    }
    String reading = "file-read* file-clone file-map-executable process-exec ";
    String writing = "file-write* file-link ";
    assertThat(profile).doesNotContain("(param ", "P/.vscode");
    assertThat(profile.lines())
        .containsSubsequence(
            "(allow " + reading + "(subpath ~/Library))",
            "(deny " + reading + writing + "(subpath ~/Library/Keychains))",
            "(allow " + reading + writing + "(subpath P))",
            "(deny " + reading + writing + "(subpath P/.env))",
            "(deny " + writing + "(subpath P/.git/config))",
            "(deny " + writing + "(subpath P/.git/hooks))",
            "(deny " + reading + writing + "(subpath P/deep/er/key.pem))",
            "(deny " + writing + "(subpath P/locked))",
            "(allow " + reading + writing + "(subpath P/locked/open))",
            "(deny " + writing + "(subpath P/.git/commondir))",
            "(deny file-write-unlink (literal P))",
            "(deny file-write-unlink (literal P/.git))",
            "(deny file-write-unlink (literal P/deep))",
            "(deny file-write-unlink (literal P/deep/er))");
    assertThat(profile.lines().filter(line -> line.startsWith("(allow " + reading + writing)))
        .as("the project, its grant, the private home and the temporary files")
        .hasSize(4);
  }

  @Test
  void protectedNamesAreDeniedWhetherOrNotTheyExist() throws Exception {
    write(".claude/settings.json", "{}");
    write(".idea/a.xml", "");
    berm("plan", "--write", ".idea").ok();
    String[] words = read(standIn + "/arguments").split("\0", -1);
    Map<String, String> parameters = new HashMap<>();
    for (String word : words) {
      if (word.startsWith("-D")) {
        parameters.put(word.substring(2, word.indexOf('=')), word.substring(word.indexOf('=') + 1));
      }
    }
    String profile = words[1];
    Matcher rule =
        Pattern.compile(
                "deny file-write\\* file-link \\(require-all \\(regex \\(param \"(\\w+)\"\\)\\)"
                    + "(?: \\(require-not \\(subpath \\(param \"(\\w+))?")
            .matcher(profile);
    List<String> denied = List.of(".mcp.json", "a/b/.VSCode/c", ".claude/d", ".idea/.envrc");
    List<String> allowed =
        List.of("a/b", ".idea/a.xml", ".claude/worktrees/a/b", "node_modules/a/.vscode");
    Set<String> matched = new HashSet<>();
    while (rule.find()) {
      assertThat(rule.start()).isGreaterThan(profile.lastIndexOf("(param \"WRITE_"));
      for (String name : Stream.concat(denied.stream(), allowed.stream()).toList()) {
        if (Pattern.compile(parameters.get(rule.group(1))).matcher(path(name).toString()).find()
            && (rule.group(2) == null || !path(name).startsWith(parameters.get(rule.group(2))))) {
          matched.add(name);
        }
      }
    }
    assertThat(matched).containsExactlyInAnyOrderElementsOf(denied);
    assertThat(profile).contains("(vnode-type SYMLINK)");
    assertThat(parameters.keySet())
        .as("no rule covers the whole of .claude")
        .filteredOn(name -> parameters.get(name).equals(path(".claude").toString()))
        .singleElement()
        .matches(name -> name.startsWith("PIN_"));
  }

  @Test
  void aCommandWorksThroughThePort() throws Exception {
    for (int i = 0; i < 700; i++) { // more than one block of a listing
      write("many/a-file-with-a-long-name-" + i, "");
    }
    write("many/z/.env", "x");
    commitAll();
    String input = "0123456789abcdef".repeat(1 << 14);
    String script =
        "touch ~/own $TMPDIR/own && mkdir -m 0 $TMPDIR/closed"
            + " && git commit -q --allow-empty -m second && ls /proc/self/fd >&2 && cat && exit 42";
    CommandResult run = startConfined(script, "--hide", "**/*-69?").type(input).finish().exits(42);
    assertThat(run.out().equals(input)).as("the input came back whole").isTrue();
    assertThat(run.err()).as("the streams, and the listing's own").contains("\n0\n1\n2\n3\nberm: ");
    assertThat(read(standIn + "/arguments").split("-69\\d\0", -1)).hasSize(11);
    assertThat(unconfined("git log -1 --format=%s; find ~ -name closed").ok()).isEqualTo("second");
    assertThat(events("plan").getFirst()).containsEntry("backend", "seatbelt");
    berm("run", "no-such-program").exits(127);

    env.put("SSH_AUTH_SOCK", base + "/agent");
    start(List.of("/usr/bin/ssh-agent", "-D", "-a", base + "/agent")).awaitOutput("SSH_AUTH_SOCK");
    assertThat(confined("ssh-add -l", "--ssh-agent").out()).contains("no identities");
    assertThat(read(standIn + "/arguments"))
        .contains("(allow network-outbound (remote unix-socket (subpath (param \"SOCKET_");
  }

  @Test
  void theGatewayServesOnlyThoseWithThePassword() throws Exception {
    https(this::echo);
    byte[] large = new byte[1 << 20];
    WebServer web =
        http(exchange -> {
          exchange.sendResponseHeaders(200, large.length);
          exchange.getResponseBody().write(large);
        });
    policy("[network]\nallow = [\"allowed.test:443\"]\n", TOKEN);
    String script =
        """
        curl -sS --proxy-anyauth -H "Authorization: Bearer $TOKEN" https://allowed.test/open; echo
        get() { curl -so /dev/null -w '%{http_code} ' "$@" http://other.test; }
        get; get -x "${http_proxy##*@}"; get -x "berm:wrong@${http_proxy##*@}"; echo waiting
        read line; curl -s http://other.test | wc -c
        ask() { berm request --allow-host other.test --reason known; printf '%s ' $?; }
        ask; BERM_GATEWAY=${BERM_GATEWAY%:*} ask
        """;
    RunningCommand run = startConfined(script).awaitOutput("waiting");
    berm("allow", "other.test").ok();
    assertThat(run.type("\n").finish().ok())
        .isEqualTo("GET /open\n403 407 407 waiting\n" + large.length + "\n0 125");
    assertThat(web.requests()).hasSize(1);
    assertThat(received.getFirst().getFirst("Authorization")).isEqualTo("Bearer " + SECRET);
  }

  @Test
  void aTerminalWorksInARunAndInALiveSandbox() throws Exception {
    write("screen.py", Files.readString(Path.of("tests/fixtures/py/screen.py")));
    closing(() -> berm("down", "box"));
    berm("up", "box").ok();
    for (String command : List.of("run", "exec box")) {
      try (TmuxSession session = new TmuxSession(this)) {
        session
            .enter(MacBuild.BERM + " " + command + " python3 screen.py")
            .awaitLine("size 100 30");
        session.resize(90, 25).awaitLine("size 90 25").press("C-c").awaitLine("interrupted");
        session
            .press("C-z")
            .awaitLine(".*Stopped.*")
            .awaitPrompt()
            .enter("fg")
            .awaitLine("continued");
        assertThat(session.enter("words").awaitLine("read words").status()).isEqualTo(7);
      }
      Files.delete(base.resolve("tmux"));
    }
  }

  private ProcessHandle process(CommandResult printingItsId) {
    return ProcessHandle.of(Long.parseLong(printingItsId.ok())).orElseThrow();
  }

  @Test
  void treesEndWithTheirCallTheirTimeAndBerm() throws Exception {
    closing(() -> berm("down", "box"));
    berm("up", "box").ok();
    ProcessHandle server =
        process(berm("exec", "box", "sh", "-c", "sleep 900 >/dev/null 2>&1 & echo $!"));
    String stubborn = "(trap '' TERM; sleep 900 & echo $!); sleep 900";
    CommandResult timed = berm("exec", "box", "--timeout", "1s", "sh", "-c", stubborn).exits(124);
    assertEnded(timed.out());
    assertThat(Processes.state(server)).isEqualTo('S');
    berm("down", "box").ok();
    assertThat(Processes.state(server)).isIn('X', 'Z');

    String daemon = "setsid sh -c 'sleep 900 & echo $!'; ";
    assertEnded(confined(daemon + "sleep 900", "--timeout", "1s").exits(124).out());
    assertEnded(confined(daemon + "kill -KILL $PPID; sleep 900").exits(137).out());

    RunningCommand run =
        startConfined("setsid sh -c 'sleep 900 & echo $! >pid'; echo up; sleep 900")
            .awaitOutput("up");
    List<ProcessHandle> tree = new ArrayList<>(run.handle().descendants().toList());
    tree.add(process(unconfined("cat pid")));
    run.close();
    Processes.awaitEnd(tree);
  }

  private static void assertEnded(String pid) {
    assertThat(ProcessHandle.of(Long.parseLong(pid.strip())).map(Processes::state).orElse('X'))
        .isIn('X', 'Z');
  }
}
