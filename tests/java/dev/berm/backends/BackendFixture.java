package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.backend.Feature;
import dev.berm.harness.CommandResult;
import dev.berm.harness.GatewayFixture;
import dev.berm.harness.MarkdownTable;
import dev.berm.harness.RunningCommand;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Runs Berm on one backend, and holds what is found there against the manual. */
abstract class BackendFixture extends GatewayFixture {
  abstract String backend();

  /** For each command that builds a sandbox. */
  List<String> options() {
    return List.of("--backend", backend());
  }

  @Override
  public RunningCommand startBerm(String... arguments) throws IOException {
    List<String> all = new ArrayList<>(List.of(arguments));
    if (Set.of("run", "plan", "up").contains(arguments[0])) {
      all.addAll(1, options());
    }
    return super.startBerm(all.toArray(String[]::new));
  }

  /** Copies a program of tests/fixtures/py into the project, and returns the command that runs it. */
  String python(String name) throws IOException {
    write(name, Files.readString(Path.of("tests/fixtures/py", name)));
    return "exec python3 " + name;
  }

  /** The gaps that the latest run has logged. */
  Map<?, ?> gaps() throws Exception {
    return (Map<?, ?>) events("plan").getFirst().get("gaps");
  }

  /** A protection that did not hold must be among the gaps, and each gap in the manual. */
  void found(Feature feature, boolean held, Map<?, ?> gaps) throws IOException {
    boolean declared = gaps.containsKey(feature.word());
    assertThat(held || declared).as("%s holds, or is a gap in the log", feature).isTrue();
    assertThat(MarkdownTable.cell(feature, backend()))
        .as("the manual on %s", feature)
        .contains(declared ? "gap" : "yes");
  }

  /** Whether Berm refused to start, which it must do by name, and only where the manual says so. */
  boolean refused(Feature feature, CommandResult result, String name) throws IOException {
    if (result.status() == 125) {
      result.isRefused(name);
      assertThat(MarkdownTable.cell(feature, backend()))
          .as("the manual on %s, after %s", feature, result)
          .contains("refused");
      assertThat(result.out()).isEmpty();
    }
    return result.status() == 125;
  }

  /** The host's processes that name this test's folder, as commands and engines do. */
  List<ProcessHandle> processes() {
    return ProcessHandle.allProcesses()
        .filter(process -> process.info().commandLine().orElse("").contains(base.toString()))
        .toList();
  }
}
