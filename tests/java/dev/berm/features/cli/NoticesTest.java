package dev.berm.features.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What Berm says about a run that went as it should. */
@OneUser
class NoticesTest extends KernelFixture {
  @Test
  void aNoticeIsShownOnceUntilItsCauseChanges() throws Exception {
    String notice = "absent does not exist, so it is not granted";
    write("more.toml", "files.read = ['absent']");
    assertThat(confined("true", "--policy", "more.toml").exits(0).err()).contains(notice);
    assertThat(confined("true", "--policy", "more.toml").exits(0).err()).isEmpty();
    assertThat(berm("plan", "--policy", "more.toml").ok()).contains(notice);
    assertThat(berm("log", "--json").ok()).contains(notice);

    // A flag that hides nothing is never passed over.
    assertThat(confined("true", "--hide", "typo").err()).contains("typo does not exist");
    assertThat(confined("true", "--hide", "typo", "--policy", "more.toml").err())
        .contains("typo does not exist", notice);
  }

  @Test
  void anEmptyEnvFileIsExplainedToTheAgentAndOnceToAUserWhoseProgramReadIt() throws Exception {
    write(".env", "KEY=made-up\n");
    CommandResult unread = confined("sleep 0.2; ls -l .env >/dev/null; cat $BERM_REFUSALS; false");
    assertThat(unread.out()).contains(".env reads as empty", "--read " + path(".env"));
    assertThat(unread.err()).isEmpty();
    assertThat(confined("cat .env").exits(0).err())
        .contains(".env reads as empty inside", "--read " + path(".env"));
    assertThat(confined("cat .env; echo OWN=1 > .env.local").exits(0).complaints()).isEmpty();
    assertThat(confined("cat .env.local").ok()).isEqualTo("OWN=1");

    RunningCommand run =
        startConfined(
                "echo ready; until grep late/ $BERM_REFUSALS; do sleep 0.05; done; cat late/.env")
            .awaitOutput("ready");
    write("late/.env", "KEY=made-up\n");
    assertThat(run.finish().exits(0).err()).contains("late/.env reads as empty inside");
  }

  @Test
  void aWriteThatLandsInAPrivateFolderIsReportedWithItsPlace() throws Exception {
    write("file", "text");
    commitAll();
    String script =
        """
        git worktree add -q ../feat && mkdir -p ~/notes && echo plan > ~/notes/plan.md
        echo report > /tmp/report.html && git worktree add -q /tmp/fix && echo work > /tmp/fix/unsaved
        mkdir -p ~/.cache/tool ~/go/pkg /tmp/pytest-of-me && echo x > "$(mktemp -d)/a.txt"
        for f in ~/.history ~/.cache/tool/a.md ~/go/pkg/a /tmp/pytest-of-me/a.txt /tmp/a.o /tmp/a8Xk2q.txt; do echo x > $f; done
        """;
    List<String> lines = confined(script).exits(0).complaints().lines().toList();
    assertThat(lines)
        .map(line ->
            line.substring("berm: ".length(), line.indexOf(" went to the sandbox's private ")))
        .containsExactly("~/feat", "~/notes/plan.md", "/tmp/fix", "/tmp/report.html");
    List<String> places =
        lines.stream().map(line -> line.replaceAll(".* is at (\\S+);.*", "$1")).toList();
    assertThat(
            read(places.get(0) + "/file")
                + read(places.get(1))
                + read(places.get(2) + "/unsaved")
                + read(places.get(3)))
        .isEqualTo("textplan\nwork\nreport\n");
    assertThat(path("~/notes")).doesNotExist();
    assertThat(confined("cat ~/notes/plan.md")).isEqualTo(new CommandResult(0, "plan\n", ""));
  }

  @Test
  void aHostThatEveryRunIsRefusedIsNamedOnceUnlessTheCommandFails() throws Exception {
    assertThat(confined("getent hosts a.test; true").err()).contains("refused a.test");
    assertThat(confined("getent hosts a.test b.test; true").err())
        .contains("refused b.test")
        .doesNotContain("a.test");
    assertThat(events("network")).anyMatch(event -> "a.test".equals(event.get("host")));
    confined("getent hosts a.test").failsWith("refused a.test");
  }
}
