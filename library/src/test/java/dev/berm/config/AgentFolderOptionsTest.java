package dev.berm.config;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AgentFolderOptionsTest {
  @TempDir Path temporary;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          claude --add-dir ../a ~/b -p ../a      | --write a, --write b
          /opt/claude --add-dir=../a ../b        | --write a
          claude --add-dir absent sub . ../a     | --write a
          claude --add-dir ~                     | --read .
          claude -- --add-dir ../a               | ''
          claude --add-dir                       | ''
          codex --add-dir ../a ../b              | --write a
          codex --add-dir ../../b -C sub         | --write b
          copilot -p --add-dir=../a --add-dir ../b | --write b
          gemini --include-directories ../a,../b | --write a, --write b
          gemini --add-dir ../a                  | ''
          make --add-dir ../a                    | ''
          """)
  void eachAgentsSyntaxIsRead(String command, String expected) throws IOException {
    for (String folder : List.of("a", "b", "project/sub")) {
      Files.createDirectories(temporary.resolve(folder));
    }
    FilePath home = FilePath.of(temporary.toRealPath());
    FilePath project = home.child("project");
    HostEnvironment host = HostEnvironment.of(Map.of("HOME", home.toString()), project, List.of());
    List<String> grants =
        AgentFolderOptions.grants(host, project, List.of(command.split(" "))).stream()
            .map(grant ->
                grant.key().flag()
                    + " "
                    + ResolvedPath.of(FilePath.ROOT, grant.value()).real().relativeTo(home))
            .toList();
    assertThat(String.join(", ", grants)).isEqualTo(expected);
  }
}
