package dev.berm.backends;

import dev.berm.harness.GatewayFixture;
import dev.berm.harness.RunningCommand;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Runs Berm on one backend. */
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

  /**
   * Copies a program of tests/fixtures/py into the project, and returns the command that runs it.
   */
  String python(String name) throws IOException {
    write(name, Files.readString(Path.of("tests/fixtures/py", name)));
    return "exec python3 " + name;
  }

  /** The host's processes that name this test's folder, as commands and engines do. */
  List<ProcessHandle> processes() {
    return ProcessHandle.allProcesses()
        .filter(process -> process.info().commandLine().orElse("").contains(base.toString()))
        .toList();
  }
}
