package dev.berm.backend.cgroup;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.os.HostProcess;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Talks to one of systemd's service managers through busctl.
 *
 * @param socket that of the manager's bus. It never comes from a variable, which may be stale
 */
record Busctl(FilePath program, FilePath socket) {
  static final FilePath SYSTEM_BUS = FilePath.of("/run/dbus/system_bus_socket");

  /** How long a manager may take over one step. */
  static final Duration PATIENCE = Duration.ofSeconds(5);

  private static final String SERVICE = "org.freedesktop.systemd1";
  private static final String ROOT = "/org/freedesktop/systemd1";

  static FilePath userBus(int uid) {
    return FilePath.of("/run/user/" + uid + "/bus");
  }

  /** Calls a method of the manager. A failure prints nothing, like a method with no result. */
  String call(String method, String signature, List<String> arguments) throws IOException {
    List<String> words =
        new ArrayList<>(List.of("call", SERVICE, ROOT, SERVICE + ".Manager", method, signature));
    words.addAll(arguments);
    return run(words);
  }

  String managerProperty(String name) throws IOException {
    return properties(ROOT, "Manager", List.of(name)).getOrDefault(name, "");
  }

  /** Properties of the unit that Berm runs in, whose type is Service or Scope. */
  Map<String, String> ownProperties(String type, List<String> names) throws IOException {
    return properties(ROOT + "/unit/self", type, names);
  }

  private Map<String, String> properties(String object, String type, List<String> names)
      throws IOException {
    List<String> words =
        new ArrayList<>(List.of("get-property", SERVICE, object, SERVICE + "." + type));
    words.addAll(names);
    List<String> lines = run(words).lines().toList();
    if (lines.size() != names.size()) {
      throw new IOException("it did not tell " + String.join(", ", names));
    }
    Map<String, String> values = new HashMap<>();
    for (int i = 0; i < names.size(); i++) {
      String line = lines.get(i); // the signature, a space and the value
      values.put(names.get(i), line.substring(line.indexOf(' ') + 1).replace("\"", ""));
    }
    return values;
  }

  private String run(List<String> words) throws IOException {
    List<String> command =
        new ArrayList<>(List.of(program.toString(), "--address=unix:path=" + socket, "--"));
    command.addAll(words);
    return OsText.decode(HostProcess.output(command, Map.of(), PATIENCE, () -> false));
  }
}
