package dev.berm.features.undo;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.OneUser;
import dev.berm.harness.ReviewFixture;
import dev.berm.harness.RunningCommand;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** A run's steps: what counts as one, how they are shown, and going back to one. */
@OneUser
class StepsTest extends ReviewFixture {
  /** Each as its command and then its files. */
  private List<String> steps() throws Exception {
    List<String> steps = new ArrayList<>();
    for (Object item : Json.list(berm("diff", "--steps", "--json").json(), "steps")) {
      Map<?, ?> step = (Map<?, ?>) item;
      steps.add(
          (Objects.equals(step.get("own_edits"), true) ? "itself" : step.get("command"))
              + ((List<?>) step.get("files"))
                  .stream()
                      .map(file -> ": " + ((Map<?, ?>) file).get("path"))
                      .collect(Collectors.joining()));
    }
    return steps;
  }

  @Test
  void theSummaryNamesTheIndexOnlyIfItsContentChangedAndNoCommitWasMade() throws Exception {
    write("README", "");
    commitAll();
    unconfined("touch -d yesterday README && echo new >new").ok();
    assertThat(confined("git status").exits(0).err()).doesNotContain("git's own files");
    assertThat(confined("git add new").exits(0).err()).contains("changed git's own files");
    assertThat(confined("git commit -qm new").exits(0).err())
        .contains("made 1 commit")
        .doesNotContain("git's own files");
  }

  @Test
  void anAgentsCommandsAndTheStretchesBetweenThemAreSteps() throws Exception {
    write("README", "");
    commitAll();
    write(
        "agent.py",
        """
        import subprocess
        def run(script): subprocess.run(["bash", "-c", script], start_new_session=True, check=True)
        open("a", "w").write("1")
        open("b", "w").write("1")
        run("git status; ls")
        run("touch c; cp c d")
        open("a", "w").write("2")
        run("git add a; git commit -qm 'Add a'; true")
        """);
    confined("python3 agent.py; true").ok();
    assertThat(steps())
        .containsExactly(
            "itself: a: b",
            "touch c; cp c d: c: d",
            "itself: a",
            "git add a; git commit -qm 'Add a'; true");
    assertThat(berm("diff", "--steps").ok()).contains("  2  touch c; cp c d\n       added    c\n");
    assertThat(berm("log").ok())
        .containsPattern("(?s)  2  touch c.*commit   [0-9a-f]{8} Add a.*having changed 4 files");
    berm("undo", "--to", "5").isRefused("only 4 steps");
    berm("undo", "--to", "x").isRefused("berm diff --steps");
    berm("undo", "--to", "2").ok();
    assertThat(unconfined("cat a; git log --oneline | wc -l; ls d").ok()).isEqualTo("11\nd");
  }

  @Test
  void eachCommandOfALiveSandboxIsAStepAndCanBeUndoneAtOnce() throws Exception {
    berm("up", "box").ok();
    closing(() -> berm("down", "box"));
    berm("exec", "box", "sh", "-c", "echo 1 >f; touch g").ok();
    berm("exec", "box", "cat", "f").ok();
    berm("exec", "box", "sh", "-c", "echo 2 >f").ok();
    assertThat(steps()).containsExactly("echo 1 >f; touch g: f: g", "echo 2 >f: f");
    berm("undo", "--to", "1").ok();
    assertThat(berm("exec", "box", "cat", "f").ok()).isEqualTo("1");
    berm("exec", "box", "sh", "-c", "echo 3 >>f").ok();
    berm("undo", "--to", "1").ok();
    assertThat(read("f")).isEqualTo("1\n");
    berm("undo").ok();
    assertThat(project).isEmptyDirectory();
  }

  @Test
  void eachCallOfAToolIsAStep() throws Exception {
    RunningCommand server =
        startBerm("mcp")
            .type(
                """
                {"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
                {"jsonrpc":"2.0","method":"notifications/initialized"}
                """);
    List<String> calls =
        List.of(
            "\"write_file\",\"arguments\":{\"path\":\"f\",\"content\":\"x\"}",
            "\"edit_file\",\"arguments\":{\"path\":\"f\",\"old_text\":\"x\",\"new_text\":\"y\"}",
            "\"run_bash\",\"arguments\":{\"command\":\"mv f g; touch h\"}");
    for (int i = 0; i < calls.size(); i++) {
      server
          .type(
              "{\"jsonrpc\":\"2.0\",\"id\":\"call%d\",\"method\":\"tools/call\",\"params\":{\"name\":%s}}\n"
                  .formatted(i, calls.get(i)))
          .awaitOutput("call" + i);
    }
    server.finish().ok();
    assertThat(steps())
        .containsExactly("write_file ./f: f", "edit_file ./f: f", "mv f g; touch h: f: g: h");
  }

  @Test
  void aCommandIsShownWithoutItsSecretsAndControlCharacters() throws Exception {
    berm("run", "--", "sh", "-c", "sh -c 'touch a; : --token=made-up-value \033[2J'; touch b").ok();
    for (String shown : List.of(berm("diff", "--steps").ok(), berm("log").ok())) {
      assertThat(shown)
          .contains("  1  touch a; : --token=[redacted]")
          .doesNotContain("made-up-value", "\033");
    }
  }
}
