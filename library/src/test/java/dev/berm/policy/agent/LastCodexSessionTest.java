package dev.berm.policy.agent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.state.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LastCodexSessionTest {
  private static final String ID = "00000000-0000-0000-0000-00000000000";

  @ParameterizedTest
  @CsvSource({
    "codex resume --last, codex resume #0",
    "codex resume --include-non-interactive --last, codex resume #1 --include-non-interactive",
    "npx codex exec resume more --last, npx codex exec resume #1 more",
    "codex exec resume --all --last, codex exec resume #2 --all",
    "codex -C sub resume --last, codex -C sub resume --last",
    "codex exec resume -- --last, codex exec resume -- --last",
    "other resume --last, other resume --last"
  })
  void lastMeansWhatCodexWouldOffer(String given, String wanted, @TempDir Path state)
      throws IOException {
    AgentLayout codex = AgentLayout.named("codex").orElseThrow();
    Project project = new Project(FilePath.of("/app"), FilePath.of(state.toRealPath()));
    Path sessions = Files.createDirectories(codex.folderIn(project).child("sessions").nio());
    List<String> headers =
        List.of(
            "'source':'cli','cwd':'/app'",
            "'source':'exec','cwd':'/app'",
            "'source':'cli','cwd':'/app/sub'",
            "'source':{'subagent':'review'},'cwd':'/app'",
            "damaged");
    for (int i = 0; i < headers.size(); i++) {
      Path file = sessions.resolve("rollout-" + ID + i + ".jsonl");
      Files.writeString(file, ("{'payload':{" + headers.get(i) + "}}\n{}\n").replace('\'', '"'));
      Files.setLastModifiedTime(file, FileTime.fromMillis(i));
    }
    assertThat(
            LastCodexSession.withSessionId(
                codex, List.of(given.split(" ")), project, project.root()))
        .containsExactly(wanted.replace("#", ID).split(" "));
  }
}
