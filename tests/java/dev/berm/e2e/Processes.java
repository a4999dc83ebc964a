package dev.berm.e2e;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What a test can see of processes from the host. */
final class Processes {
  private Processes() {}

  /** The kernel's letter for a process's state, or X once it is gone. */
  static char state(ProcessHandle process) {
    try {
      String stat = Files.readString(Path.of("/proc/" + process.pid() + "/stat"), ISO_8859_1);
      return process.isAlive() ? stat.charAt(stat.lastIndexOf(')') + 2) : 'X';
    } catch (IOException gone) {
      return 'X';
    }
  }

  static boolean runs(ProcessHandle process, String program) {
    return process.info().command().orElse("").endsWith("/" + program);
  }

  /** A zombie has ended too: whether orphans are collected is up to the machine's first process. */
  static void awaitEnd(List<ProcessHandle> processes) throws Exception {
    assertThat(processes).isNotEmpty();
    for (ProcessHandle process : processes) {
      Running.until(process.info() + " ends", () -> "XZ".indexOf(state(process)) >= 0);
    }
  }
}
