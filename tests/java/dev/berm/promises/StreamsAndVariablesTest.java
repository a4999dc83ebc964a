package dev.berm.promises;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Promise 3: only the standard streams and the named variables cross. */
class StreamsAndVariablesTest extends KernelFixture {

  @Test
  void onlyTheStandardStreamsCross() throws Exception {
    write("~/secret", "made-up");
    String open = "exec 3<~/secret 4<~ 9<~/secret; ";
    assertThat(unconfined(open + "sh -c 'cat <&9'").ok()).isEqualTo("made-up");
    assertThat(unconfined(open + BERM + " run sh -c 'ls /proc/$$/fd; :'").ok())
        .isEqualTo("0\n1\n2");
    assertThat(unconfined(BERM + " run sh -c 'readlink /proc/$$/fd/0' <&- 2>&-").ok())
        .isEqualTo("/dev/null");
    unconfined(BERM + " run true <~").isRefused("a standard stream is a folder");
  }

  @Test
  void aRedirectedFileOpensAgainOnlyAsTheShellOpenedIt() throws Exception {
    write("~/input", "text\n");
    String append =
        " sh -c 'cat /dev/stdin >/dev/stdout; echo more >>/dev/stdin' <~/input >~/output";
    unconfined(BERM + " run" + append).failsWith("Permission denied");
    assertThat(read("~/input")).isEqualTo("text\n").isEqualTo(read("~/output"));
    unconfined(append).ok();
    assertThat(read("~/input")).isEqualTo("text\nmore\n");
  }

  @Test
  void onlyNamedVariablesCross() throws Exception {
    env.putAll(Map.of("TOKEN", "made-up", "NAMED", "yes", "JAVA_TOOL_OPTIONS", "-Xno-such"));
    String look = "env; cat /proc/*/environ /proc/*/cmdline; :";
    assertThat(unconfined("env").ok()).contains("TOKEN=made-up");
    assertThat(
            confined(look, "--env", "NAMED", "--env", "JAVA_TOOL_OPTIONS", "--env", "A=b=c").ok())
        .contains("NAMED=yes", "JAVA_TOOL_OPTIONS=-Xno-such", "A=b=c")
        .doesNotContain("TOKEN=", "BERM_SAVED", "LC_ALL");
  }

  @Test
  void theSandboxsVariablesReachNoHostProgram() throws Exception {
    RunningCommand run =
        startConfined("echo $MARK; cat", "--env", "MARK=inside").awaitOutput("inside");
    List<ProcessHandle> all =
        Stream.concat(Stream.of(run.handle()), run.handle().descendants()).toList();
    List<String> marked = new ArrayList<>();
    for (ProcessHandle process : all) {
      Path proc = Path.of("/proc/" + process.pid());
      if (Files.readString(proc.resolve("environ"), ISO_8859_1).contains("MARK=")) {
        marked.add(Files.readString(proc.resolve("comm")).strip());
      }
    }
    assertThat(all).anyMatch(process -> Processes.runs(process, "bwrap"));
    assertThat(marked).contains("sh").isSubsetOf("sh", "cat");
  }

  @Test
  void aCommandIsNeverReadAsAnOption() throws Exception {
    write("bin/--bind", "#!/bin/sh\nprintf '[%s]' \"$@\"\n");
    write("words", "expanded");
    env.put("PATH", path("bin") + ":" + env.get("PATH"));
    assertThat(berm("run", "--", "--bind", "/", "", "@words", "--help", "--", "*").ok())
        .isEqualTo("[/][][@words][--help][--][*]");
    assertThat(berm("run", "printf", "%s", "--write", "-h").ok()).isEqualTo("--write-h");
  }
}
