package dev.berm.backend.qemu;

import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.os.HostProcess;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Whether a QEMU can emulate several CPUs. Before 8.1, one CPU may keep its translation of code
 * that another is patching, and Linux then spins on that instruction for good.
 */
final class QemuVersion {
  private static final int MAX_BANNER = 4096;

  private QemuVersion() {}

  /** False also if the program does not tell its version. */
  static boolean runsSeveralCpus(FilePath qemu) {
    try {
      return runsSeveralCpus(HostProcess.banner(List.of(qemu.toString(), "--version"), MAX_BANNER));
    } catch (Errno _) {
      return false;
    }
  }

  static boolean runsSeveralCpus(String banner) {
    Matcher version = Pattern.compile("emulator version (\\d{1,4})\\.(\\d{1,4})").matcher(banner);
    if (!version.find()) {
      return false;
    }
    int major = Integer.parseInt(version.group(1));
    return major > 8 || (major == 8 && Integer.parseInt(version.group(2)) >= 1);
  }
}
