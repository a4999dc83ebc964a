package dev.berm.harness;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import java.nio.file.Path;

/** Gives a test systemd-nspawn and LXC, as tests/sh/system-engines has unpacked them. */
public final class SystemEngines {
  /** Both engines find a lasting container here. */
  public static final Path MACHINES = Path.of("/run/machines");

  private SystemEngines() {}

  /** When the test ends, the engines must have removed every container and cgroup by themselves. */
  public static void use(KernelFixture test) throws Exception {
    test.env.merge(
        "PATH",
        KernelFixture.TOOLS.resolve("system-engines") + "/bin",
        (old, own) -> old + ":" + own);
    KernelFixture.asRoot("mount", "-n", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run");
    test.closing(() -> KernelFixture.asRoot("umount", "-nl", "/run"));
    test.closing(() ->
        RunningCommand.until(
            "no container is left",
            () -> ProcessHandle.allProcesses().noneMatch(process -> isScript(process, test))));
  }

  /** Berm's start.sh, whose arguments name the test's folder, outlives the engine. */
  private static boolean isScript(ProcessHandle process, KernelFixture test) {
    String line = OsText.ofFile(FilePath.of("/proc/" + process.pid() + "/cmdline"));
    return line.contains("start.sh") && line.contains(test.base.toString());
  }
}
