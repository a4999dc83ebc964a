package dev.berm.harness;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** What the tests of up, exec and down share. */
public abstract class LiveFixture extends KernelFixture {
  /** Starts the sandbox "box", and returns its supervisor. */
  public ProcessHandle up(String... options) throws Exception {
    berm(Stream.concat(Stream.of("up", "box"), Stream.of(options)).toArray(String[]::new)).ok();
    ProcessHandle supervisor =
        ProcessHandle.allProcesses()
            .filter(process -> Processes.runs(process, "java") && hasHome(process))
            .findFirst()
            .orElseThrow();
    closing(supervisor::destroyForcibly);
    return supervisor;
  }

  private boolean hasHome(ProcessHandle process) {
    try {
      return Files.readString(Path.of("/proc/" + process.pid() + "/environ"), ISO_8859_1)
          .contains("HOME=" + home + "\0");
    } catch (IOException gone) {
      return false;
    }
  }

  public RunningCommand startExec(String script, String... options) throws IOException {
    return startBerm(
        Stream.of(List.of("exec", "box"), List.of(options), List.of("--", "sh", "-c", script))
            .flatMap(List::stream)
            .toArray(String[]::new));
  }

  public CommandResult exec(String script, String... options) throws Exception {
    return startExec(script, options).finish();
  }

  /** The arguments of every sleep inside. */
  public List<String> sleeping() throws Exception {
    return exec("cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' ' | grep -o 'slee[p] [0-9][0-9]*' | cut -c7- | sort -u")
        .ok()
        .lines()
        .toList();
  }
}
