package dev.berm.features.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.Shell;
import dev.berm.harness.TmuxSession;
import dev.berm.harness.User;
import dev.berm.harness.WebServer;
import dev.berm.network.ApprovalAnswer;
import dev.berm.session.control.RunControl;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;

/** {@code --network ask} and {@code berm ask}. */
@OneUser(User.ROOT)
class AskTest extends KernelFixture {
  private static final String GET = "curl -sS --fail ";

  /** Waits until the one question is about this target, with so many connections. */
  private String question(String host, int connections) throws Exception {
    List<Map<?, ?>> seen = new ArrayList<>();
    RunningCommand.until(
        "a question about " + host,
        () -> {
          seen.clear();
          Json.list(berm("ask", "--json").exits(0).json(), "questions")
              .forEach(item -> seen.add((Map<?, ?>) item));
          return seen.stream()
              .anyMatch(item -> Objects.equals(item.get("connections"), connections));
        });
    assertThat(seen).hasSize(1);
    assertThat(seen.getFirst().get("host")).isEqualTo(host);
    return String.valueOf(seen.getFirst().get("question"));
  }

  private CommandResult answer(String question, String answer) throws Exception {
    return berm("ask", "--question", question, "--answer", answer);
  }

  @Test
  void eachAnswerLastsAsLongAsItSays() throws Exception {
    WebServer web = closing(new WebServer(WebServer.PUBLIC, 80));
    Shell shell = new Shell(this, "--network", "ask");
    Callable<String> both = shell.start(GET + "allowed.test/1 & " + GET + "allowed.test/1; wait");
    String first = question("allowed.test", 2);
    assertThat(web.requests()).isEmpty();
    answer(first, "once").ok();
    assertThat(both.call()).isEqualTo("hellohello");

    Callable<String> again = shell.start(GET + "allowed.test/2");
    String second = question("allowed.test", 1);
    answer(first, "run").isRefused("is not waiting");
    answer(second, "maybe").isRefused("once, run, always or no");
    answer(second, "run").ok();
    assertThat(again.call()).isEqualTo("hello");
    assertThat(shell.execute(GET + "allowed.test/3")).isEqualTo("hello");

    Callable<String> refused = shell.start(GET + "other.test/never");
    answer(question("other.test", 1), "no").ok();
    assertThat(refused.call()).startsWith("curl: (");
    assertThat(shell.execute(GET + "other.test/never")).startsWith("curl: (");

    Callable<String> kept = shell.start(GET + "sub.allowed.test/4");
    String revoke = answer(question("sub.allowed.test", 1), "always").exits(0).err().strip();
    assertThat(kept.call()).isEqualTo("hello");
    assertThat(shell.running().finish().exits(0).err()).containsOnlyOnce("run: berm ask");
    assertThat(berm("log", "--all").ok())
        .containsSubsequence(
            "question 1: allowed.test:80",
            "question 1: allowed.test:80: once",
            "connect allowed.test:80",
            "question 3: other.test:80: no",
            "connect other.test:80");

    String file = revoke.substring(revoke.indexOf("~/"));
    assertThat(path("berm.toml")).doesNotExist();
    assertThat(berm("why", "host", "sub.allowed.test:80").ok()).contains(file + ":");
    assertThat(berm("plan").ok()).contains(file + ":");
    assertThat(confined(GET + "allowed.test/never; " + GET + "sub.allowed.test/5").ok())
        .isEqualTo("hello");
    write(file, read(file).replaceFirst(".*sub.allowed.test.*\n", ""));
    confined(GET + "sub.allowed.test/never").failsWith("refused sub.allowed.test");
    assertThat(web.requests())
        .containsExactly("GET /1", "GET /1", "GET /2", "GET /3", "GET /4", "GET /5");
  }

  @Test
  void aYesOpensNothingDeniedOrPrivateAndRulesSettleQuestions() throws Exception {
    WebServer web = closing(new WebServer(WebServer.PUBLIC, 80));
    WebServer local = closing(new WebServer(WebServer.LOOPBACK, 80));
    unconfined(GET + "other.test/control loopback.test/control").ok();
    write("berm.toml", "[network]\nmode = \"ask\"\ndeny = [\"other.test\"]\n");
    confined("true").isRefused("berm trust");
    berm("trust").ok();
    Shell shell = new Shell(this);
    assertThat(shell.execute("getent ahostsv4 nowhere.test")).startsWith("198.18.");
    assertThat(shell.execute(GET + "other.test")).contains("Could not resolve");
    assertThat(shell.execute(GET + "10.9.8.7")).startsWith("curl: (");
    Callable<String> inward = shell.start(GET + "loopback.test");
    answer(question("loopback.test", 1), "run").ok();
    assertThat(inward.call()).startsWith("curl: (");

    Callable<String> denied = shell.start(GET + "sub.allowed.test");
    question("sub.allowed.test", 1);
    assertThat(berm("deny", "*.allowed.test").exits(0).err()).contains("settled 1 question");
    assertThat(denied.call()).startsWith("curl: (");
    Callable<String> allowed = shell.start(GET + "allowed.test/yes");
    question("allowed.test", 1);
    assertThat(berm("allow", "allowed.test").exits(0).err()).contains("settled 1 question");
    assertThat(allowed.call()).isEqualTo("hello");

    shell.start(GET + WebServer.PUBLIC);
    question(WebServer.PUBLIC, 1);
    assertThat(shell.running().finish().err()).contains("--allow-private 127.0.0.1");
    assertThat(events("answer"))
        .extracting(event -> event.get("answer") + " " + event.get("verdict"))
        .containsExactly("run allowed", "rule denied", "rule allowed", "ended denied");
    assertThat(web.requests()).containsExactly("GET /control", "GET /yes");
    assertThat(local.requests()).containsExactly("GET /control");
  }

  @Test
  void theSandboxCannotAnswerWhateverIsGranted() throws Exception {
    WebServer web = closing(new WebServer(WebServer.PUBLIC, 80));
    write(
        "knock.py",
        "import os, socket, sys\nos.chdir(sys.argv[1])\ns = socket.socket(socket.AF_UNIX)\ns.connect('control')\ns.shutdown(socket.SHUT_WR)\nprint(s.makefile('rb').read())\n");
    Shell shell =
        new Shell(
            this,
            "--network",
            "ask",
            "--write",
            "~",
            "--read",
            TOOLS.resolve("bin").toString(),
            "--read",
            TOOLS.resolve("lib").toString());
    Callable<String> get = shell.start(GET + "allowed.test");
    String question = question("allowed.test", 1);
    String knock = "python3 knock.py " + path("~/.local/state/berm/runs/" + shell.id());
    assertThat(unconfined(knock).ok()).contains("hello");
    assertThat(shell.execute(knock)).containsPattern("FileNotFoundError|PermissionError");
    assertThat(shell.execute(BERM + " ask $BERM_RUN --question 1 --answer run; echo $?"))
        .startsWith("berm: ")
        .endsWith("125");
    // Even where the socket can be seen, it serves neither a nested namespace nor another user.
    assertThat(unconfined("unshare -cpf " + knock).ok())
        .contains("cannot be steered from a sandbox");
    if (user.id != 0) {
      RunControl asRoot = shell.control();
      assertThatThrownBy(() -> asRoot.answer(1, ApprovalAnswer.RUN))
          .hasMessageContaining("another user");
    }
    assertThat(berm("ask").ok()).startsWith("question 1: allowed.test:80, 1 connection waiting");
    assertThat(web.requests()).isEmpty();
    answer(question, "once").ok();
    assertThat(get.call()).isEqualTo("hello");
  }

  @Test
  void aPersonAnswersAtATerminalAlsoForProxyVariables() throws Exception {
    closing(new WebServer(WebServer.PUBLIC, 80));
    without("nftables");
    Shell shell = new Shell(this, "--network", "ask");
    TmuxSession session = closing(new TmuxSession(this));
    session.enter("berm ask").awaitLine("berm: waiting for questions.*");
    session.enter("always, typed too early").awaitLine("always, typed too early");
    Callable<String> refused = shell.start("curl -sS other.test");
    session.awaitLine("Allow other.test:80\\?.*").enter("n");
    assertThat(refused.call()).contains("berm: refused other.test:80: the answer \"no\"");
    Callable<String> tunnelled = shell.start(GET + "--proxytunnel allowed.test");
    session.awaitLine("Allow allowed.test:80\\?.*").enter("o");
    assertThat(tunnelled.call()).isEqualTo("hello");
    shell.running().finish().ok();
    assertThat(session.awaitLine("berm: run .* has ended").status()).isZero();
  }
}
