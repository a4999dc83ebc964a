package dev.berm.harness;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What a test can see of processes from the host. */
public final class Processes {
  private Processes() {}

  /** The kernel's letter for a process's state, or X once it is gone. */
  public static char state(ProcessHandle process) {
    if (User.ON_MAC) {
      return process.isAlive() ? 'S' : 'X';
    }
    try {
      String stat = Files.readString(Path.of("/proc/" + process.pid() + "/stat"), ISO_8859_1);
      return process.isAlive() ? stat.charAt(stat.lastIndexOf(')') + 2) : 'X';
    } catch (IOException gone) {
      return 'X';
    }
  }

  public static Path folder(ProcessHandle process) {
    try {
      return Files.readSymbolicLink(Path.of("/proc/" + process.pid() + "/cwd"));
    } catch (IOException gone) {
      return Path.of("/");
    }
  }

  public static boolean runs(ProcessHandle process, String program) {
    return process.info().command().orElse("").endsWith("/" + program);
  }

  /** A zombie has ended too: whether orphans are collected is up to the machine's first process. */
  public static void awaitEnd(List<ProcessHandle> processes) throws Exception {
    assertThat(processes).isNotEmpty();
    for (ProcessHandle process : processes) {
      RunningCommand.until(process.info() + " ends", () -> "XZ".indexOf(state(process)) >= 0);
    }
  }

  /** Whether its cgroup has ever held a process back from the CPU. */
  public static boolean wasThrottled(ProcessHandle process) {
    try {
      for (String line : Files.readAllLines(Path.of("/proc/" + process.pid() + "/cgroup"))) {
        String[] fields = line.split(":", 3);
        Path stat = Path.of("/sys/fs/cgroup", fields[1], fields[2], "cpu.stat");
        if (Files.exists(stat) && Files.readString(stat).matches("(?s).*nr_throttled [1-9].*")) {
          return true;
        }
      }
      return false;
    } catch (IOException gone) {
      return false;
    }
  }
}
