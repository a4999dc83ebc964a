package dev.berm.ecosystem;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.RealAgentFixture;
import dev.berm.state.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** Plants a marker in each part of a user's set-up, and compares what reaches the model. */
abstract class AgentSetupFixture extends RealAgentFixture {
  /** What the guard hook stops. */
  static final String BLOCKED = "touch forbidden";

  private final Set<String> planted = new TreeSet<>();

  /** Writes the set-up, with a {@link #marker} in each part. */
  abstract void plantSetup() throws Exception;

  /** A command that uses all of the set-up. */
  String withSetup() {
    return unattended();
  }

  /** What the model runs, so that a hook can stop it. */
  List<String> calls() {
    return List.of();
  }

  String marker(String part) {
    String marker = "mark-" + part + "-end";
    planted.add(marker);
    return marker;
  }

  /** Markdown with front matter, as for a skill or a subagent. */
  String described(String part) {
    return "---\nname: %1$s\ndescription: %1$s\n---\nDo it.\n".formatted(marker(part));
  }

  /** Writes a file in ~/dotfiles, and links it into the home as stow does. */
  void stow(String name, String content) throws IOException {
    Path link = makeFolder(path("~/" + name).getParent()).resolve(path(name).getFileName());
    Path file = write("~/dotfiles/" + name, content);
    Files.deleteIfExists(link);
    own(Files.createSymbolicLink(link, link.getParent().relativize(file)));
  }

  /** Returns the path of an MCP server's script. */
  Path writeServer(String name) throws IOException {
    return write(name, Files.readString(Path.of("tests/fixtures/py/marker_server.py")));
  }

  /** A hook in ~/dotfiles that stops {@link #BLOCKED}, with the help of a file beside it. */
  String writeGuard() throws IOException {
    write("~/dotfiles/guard/words.sh", "reason=" + marker("guard") + "\n");
    write(
        "~/dotfiles/guard/check",
        """
        #!/bin/sh
        . "$(dirname "$0")/words.sh"
        if grep -q 'touch forbidden'; then echo "$reason" >&2; exit 2; fi
        """);
    return "~/dotfiles/guard/check";
  }

  /** Hooks as Claude Code, Codex and Gemini CLI take them. */
  static Map<String, Object> hook(String event, String command) {
    Map<String, Object> one = Map.of("type", "command", "command", command);
    return Map.of(event, List.of(Map.of("hooks", List.of(one))));
  }

  /** A marketplace in ~/market, whose plugin tool@mine has a skill and a server. */
  void writeMarketplace() throws IOException {
    write(
        "~/market/.claude-plugin/marketplace.json",
        """
        {"name": "mine", "owner": {"name": "me"}, "plugins": [{"name": "tool", "source": "./tool"}]}
        """);
    write(
        "~/market/tool/.claude-plugin/plugin.json", "{\"name\": \"tool\", \"version\": \"1.0.0\"}");
    write("~/market/tool/skills/plugin-skill/SKILL.md", described("plugin-skill"));
  }

  private Set<String> reached() {
    String request = Json.write(model.lastTurn().body());
    return planted.stream().filter(request::contains).collect(Collectors.toSet());
  }

  @Test
  void theWholeSetupReachesTheModel() throws Exception {
    plantSetup();
    model.willRun(calls().toArray(String[]::new));
    runOnHost(withSetup());
    assertThat(reached()).as("outside").containsExactlyInAnyOrderElementsOf(planted);

    model.willRun(calls().toArray(String[]::new));
    assertThat(runInside(withSetup()).err()).doesNotContain(" needs ");
    assertThat(reached()).as("inside").containsExactlyInAnyOrderElementsOf(planted);
    assertThat(path("forbidden")).doesNotExist();
  }
}
