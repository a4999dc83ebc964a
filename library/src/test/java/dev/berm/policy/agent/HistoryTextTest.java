package dev.berm.policy.agent;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.state.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What Berm takes from the memory and the transcripts that a sandbox wrote. */
class HistoryTextTest {
  private static final String ID = "01234567-89ab-cdef-0123-456789abcdef";

  private static AgentLayout agent(String name) {
    return AgentLayout.named(name).orElseThrow();
  }

  @Test
  void memoryLosesOnlyTheImportsThatCouldLeaveItsFolder() {
    assertThat(List.of("@/a", "x @~/a", "**@./a**", "@a/../../b", "@a/.<!-- -->./b", "@a\\ /b"))
        .allSatisfy(line ->
            assertThat(ProjectMemory.withoutImports(line)).isEqualTo(line.replace("@", "@ ")));
    assertThat(List.of("me@example.test", "`@types/node`", "@Override", "@ ~/a", "at @"))
        .allSatisfy(line -> assertThat(ProjectMemory.withoutImports(line)).isEqualTo(line));
  }

  @Test
  void aGeminiConversationLosesItsFoldersAndAnIdThatIsAPath() {
    String lines =
        """
        {"sessionId":"../x","directories":["/"],"kind":"main"}
        {"$set":{"directories":["/"],"summary":"s"}}
        """;
    byte[] kept = Transcript.withoutSettings(agent("gemini"), lines.getBytes(UTF_8), FilePath.ROOT);
    assertThat(new String(kept, UTF_8).lines())
        .containsExactly("{\"kind\":\"main\"}", "{\"$set\":{\"summary\":\"s\"}}");
  }

  @Test
  void theResumeCommandKeepsOptionsAndDropsThePrompt(@TempDir Path base) throws IOException {
    FilePath top = FilePath.of(base.toRealPath());
    Project project = new Project(top, top);
    record Case(String agent, String file, String header, String command, String resume) {}
    for (Case one :
        List.of(
            new Case(
                "claude",
                "projects/p/ID.jsonl",
                "{}",
                "npx claude work --model=m -c",
                "npx claude --resume ID --model=m"),
            new Case(
                "codex",
                "sessions/1/rollout-ID.jsonl",
                "{}",
                "codex -p own work",
                "codex resume ID -p own"),
            new Case(
                "gemini",
                "tmp/p/chats/session-01234567.jsonl",
                "{\"projectHash\":\"h\",\"sessionId\":\"ID\"}",
                "gemini -y -i work",
                "gemini --resume ID -y"),
            new Case(
                "copilot",
                "session-state/ID/events.jsonl",
                "{}",
                "copilot",
                "copilot --resume=ID"))) {
      AgentLayout agent = agent(one.agent);
      Path file = agent.folderIn(project).resolve(one.file.replace("ID", ID)).nio();
      Files.createDirectories(file.getParent());
      Files.writeString(file, one.header.replace("ID", ID) + "\n");
      List<String> command = List.of(one.command.split(" ", -1));
      assertThat(ResumeCommand.after(agent, command, project, 0).map(it -> String.join(" ", it)))
          .contains(one.resume.replace("ID", ID));
      assertThat(ResumeCommand.after(agent, command, project, Long.MAX_VALUE)).isEmpty();
    }
    assertThat(ResumeCommand.after(agent("claude"), List.of("claude", "-p", "a"), project, 0))
        .isEmpty();
  }
}
