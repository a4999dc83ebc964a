package dev.berm.backend.container;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.backend.bind.BindMounts;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;

/** Mounts as options of podman and docker. */
final class VolumeOptions {
  private VolumeOptions() {}

  static String of(BindMounts.Entry entry) {
    if (entry.source().isEmpty()) {
      return "--tmpfs=" + entry.target() + ":exec," + entry.options();
    }
    String paths = field("source", entry.source().get()) + "," + field("target", entry.target());
    return "--mount=type=bind," + paths + (entry.writable() ? "" : ",readonly");
  }

  /** Engines read the option as a line of CSV, and pass its paths on in JSON. */
  private static String field(String name, FilePath path) {
    String text = path.toString();
    if (!text.equals(new String(OsText.encode(text), UTF_8))
        || text.chars().anyMatch(c -> c < ' ')
        || !text.equals(text.strip())) {
      throw new BermException(
          "a container engine cannot be given the path %s; rename it, or choose another backend"
              .formatted(path));
    }
    return '"' + name + '=' + text.replace("\"", "\"\"") + '"';
  }
}
