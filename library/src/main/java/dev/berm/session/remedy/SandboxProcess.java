package dev.berm.session.remedy;

import dev.berm.core.os.OsText;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What a process of the sandbox says of itself in /proc. It is evidence for advice alone. */
record SandboxProcess(List<String> words, List<String> variables) {
  private static final int MAX_PROCESSES = 256;
  private static final int MAX_SIZE = 64 << 10;

  /** Empty where the sandbox's processes are not Berm's descendants, as in a virtual machine. */
  static List<SandboxProcess> of(String run) {
    List<SandboxProcess> found = new ArrayList<>();
    for (ProcessHandle handle :
        ProcessHandle.current().descendants().limit(MAX_PROCESSES).toList()) {
      SandboxProcess process = new SandboxProcess(read(handle, "cmdline"), read(handle, "environ"));
      // A JVM that uses the library may have several sandboxes.
      if (!process.words.isEmpty() && process.variable("BERM_RUN").orElse(run).equals(run)) {
        found.add(process);
      }
    }
    return found;
  }

  private static List<String> read(ProcessHandle process, String file) {
    try (InputStream in = new FileInputStream("/proc/" + process.pid() + "/" + file)) {
      return OsText.words(in.readNBytes(MAX_SIZE));
    } catch (IOException e) {
      return List.of(); // it has ended, or is not dumpable
    }
  }

  String program() {
    return words.getFirst().substring(words.getFirst().lastIndexOf('/') + 1);
  }

  Optional<String> variable(String name) {
    return variables.stream()
        .filter(entry -> entry.startsWith(name + "="))
        .map(entry -> entry.substring(name.length() + 1))
        .findFirst();
  }
}
