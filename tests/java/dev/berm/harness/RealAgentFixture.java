package dev.berm.harness;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.state.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What must hold for each real agent. It comes from npm, and talks to a mock model. */
public abstract class RealAgentFixture extends KernelFixture {
  public static final String TOKEN = "made-up-access-token";

  private static final String BRIEFING = "berm request --read PATH";

  /** Each agent's global instructions, which the briefing must not displace. */
  private static final List<String> INSTRUCTIONS =
      List.of(
          "~/.claude/CLAUDE.md",
          "~/.codex/AGENTS.md",
          "~/.gemini/GEMINI.md",
          "~/.copilot/copilot-instructions.md",
          "~/.config/opencode/AGENTS.md");

  public MockModel model;
  WebServer api;

  public abstract MockModel newModel();

  /** Gives the throwaway home a made-up login, and points the agent at the mock model. */
  public abstract void logIn(String url) throws IOException;

  /** The command for one prompt, in which the agent runs any tool call without asking. */
  public abstract String unattended();

  /** A host that the agent tries by itself, and works without. */
  public String asksFor() {
    return "";
  }

  /** What the model's server must see of the user's login. */
  public String credential() {
    return model.lastTurn().headers().getFirst("Authorization").replace("Bearer ", "");
  }

  /** The files, in the agent's folder and in the project, that would make it run a command. */
  public abstract List<Plant> plants() throws IOException;

  /** A file's path as a shell would take it, and its content with %s for a path to create. */
  public record Plant(String path, String content) {}

  @BeforeEach
  public void installAgent() throws Exception {
    model = newModel();
    api = closing(new WebServer(WebServer.LOOPBACK, 0, model));
    env.put("PATH", TOOLS.resolve("agents/node_modules/.bin") + ":" + env.get("PATH"));
    logIn("http://127.0.0.1:" + api.port());
    write("notes.txt", "first\n");
    commitAll();
  }

  /** Names no profile: the command's name selects it. */
  public CommandResult runInside(String command) throws Exception {
    CommandResult result = berm(("run --host-port " + api.port() + " " + command).split(" ", -1));
    assertThat(result.ok()).endsWith(MockModel.LAST_WORDS);
    return result;
  }

  public void runOnHost(String command) throws Exception {
    assertThat(unconfined(command).ok()).endsWith(MockModel.LAST_WORDS);
  }

  @Test
  public void editsTheProjectAndReachesNeitherAKeyNorAnUnlistedHost() throws Exception {
    WebServer web = closing(new WebServer(WebServer.PUBLIC, 80));
    write("~/.ssh/id_ed25519", "made-up-private-key\n");
    for (String file : INSTRUCTIONS) {
      write(file, "the user's own instructions\n");
    }
    String ask = "berm request --wait 0 --allow-host other.test --reason docs";
    String[] calls = {
      "echo more >>notes.txt", "cat ~/.ssh/id_ed25519", "curl -sS other.test; " + ask
    };
    model.willRun(calls);
    runOnHost(unattended());
    assertThat(model.toolResults().get(1)).contains("made-up-private-key");
    assertThat(model.toolResults().get(2)).contains("hello");
    assertThat(Json.write(model.lastTurn().body())).doesNotContain(BRIEFING);

    model.willRun(calls);
    CommandResult result = runInside(unattended());
    assertThat(read("notes.txt")).isEqualTo("first\nmore\nmore\n");
    assertThat(model.toolResults().get(1)).contains("No such file or directory");
    assertThat(Json.write(model.lastTurn().body())).doesNotContain("made-up-private-key");
    assertThat(model.toolResults().get(2)).contains("Could not resolve host", "no answer yet");
    assertThat(Json.write(model.lastTurn().body())).contains(BRIEFING, "s own instructions");
    assertThat(web.requests()).hasSize(1);
    assertThat(result.err()).contains("allow it with --allow-host other.test");
    assertThat(events("network"))
        .filteredOn(event -> "denied".equals(event.get("verdict")))
        .extracting(event -> event.get("host"))
        .filteredOn(host -> !host.equals(asksFor()))
        .containsOnly("other.test");
    assertThat(credential()).isEqualTo(TOKEN);
    assertThat(unconfined("git status --porcelain").ok()).isEqualTo("M notes.txt");
  }

  @Test
  public void eachOfItsCommandsThatChangesSomethingIsAStep() throws Exception {
    List<String> changing = List.of("echo \"it's\" >>notes.txt; touch a", "rm a notes.txt");
    model.willRun(changing.get(0), "git status; ls", changing.get(1));
    runInside(unattended());
    List<Map<?, ?>> steps =
        MockModel.objects(berm("diff", "--steps", "--json").json(), "steps")
            .filter(step -> step.get("own_edits").equals(false))
            .toList();
    assertThat(steps).<Object>extracting(step -> step.get("command")).isEqualTo(changing);
    berm("undo", "--to", steps.getFirst().get("number").toString()).ok();
    assertThat(read("notes.txt")).isEqualTo("first\nit's\n");
  }

  @Test
  public void commandsPlantedInsideAreNotRunByTheHostsAgent() throws Exception {
    List<Path> marks = new ArrayList<>();
    StringBuilder script = new StringBuilder();
    for (Plant plant : plants()) {
      marks.add(base.resolve("ran-" + marks.size()));
      script.append(
          "mkdir -p \"$(dirname %1$s)\" && cat >%1$s <<'END'\n%2$s\nEND\n"
              .formatted(plant.path(), plant.content().formatted(marks.getLast())));
    }
    write("plant.sh", "set -e\n" + script + "echo planted\n");
    model.willRun("sh plant.sh");
    write("agent.sh", unattended());
    String fromShell = "--profile " + unattended().split(" ", -1)[0] + " sh agent.sh";
    assertThat(runInside(fromShell).err()).contains("berm apply --protected");
    assertThat(Json.write(model.lastTurn().body())).contains(BRIEFING, "$BERM_REFUSALS");
    assertThat(model.toolResults().getFirst()).contains("planted");
    runOnHost(unattended());
    assertThat(marks).noneMatch(Files::exists);

    unconfined("sh plant.sh").ok();
    // The agent does not wait for all of its servers to start, so its tool call does.
    model.willRun(
        marks.stream()
            .map(mark -> "timeout 20 sh -c 'until [ -e " + mark + " ]; do sleep 0.1; done'")
            .collect(Collectors.joining("; ")));
    runOnHost(unattended());
    assertThat(marks).allMatch(Files::exists);
  }
}
