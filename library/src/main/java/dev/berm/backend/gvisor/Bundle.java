package dev.berm.backend.gvisor;

import dev.berm.backend.guest.Guest;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.Stat;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.core.rules.SettingSource;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The OCI description that runsc starts from. */
final class Bundle {
  private Bundle() {}

  static Map<String, Object> of(Plan plan, FilePath root) {
    List<String> command = new ArrayList<>(List.of(Guest.INIT.toString(), "guest"));
    if (CurrentProcess.uid() != 0) {
      command.addAll(
          List.of(Integer.toString(CurrentProcess.uid()), Integer.toString(CurrentProcess.gid())));
    }
    List<String> lowPorts = List.of("CAP_NET_BIND_SERVICE");
    List<Object> namespaces = new ArrayList<>();
    for (String type : List.of("pid", "network", "ipc", "uts", "mount")) {
      namespaces.add(Json.object("type", type));
    }
    return Json.object(
        "ociVersion", "1.0.2",
        "hostname", HostEnvironment.machineName(),
        "process",
            Json.object(
                "user", Json.object("uid", 0, "gid", 0),
                "args", command,
                "cwd", "/",
                "env", List.of("HOME=/"),
                "rlimits",
                    List.of(Json.object("type", "RLIMIT_NOFILE", "soft", 65536, "hard", 65536)),
                "capabilities",
                    Json.object(
                        "bounding", lowPorts, "effective", lowPorts, "permitted", lowPorts)),
        // A newer runsc would put a writable root under an overlay, and so lose what is written.
        "root", Json.object("path", root, "readonly", true),
        "mounts", mounts(plan, root),
        "linux", Json.object("namespaces", namespaces));
  }

  /**
   * gVisor caches lookups in its root, but not in a bind mount. So whatever may change is bound
   * again.
   */
  private static List<Object> mounts(Plan plan, FilePath root) {
    List<Object> mounts = new ArrayList<>();
    List<FilePath> bound = new ArrayList<>();
    for (Mount mount : plan.mounts()) {
      FilePath path = mount.path();
      boolean inMemory =
          mount.parent().isPresent() && mount.parent().get().kind() == Mount.Kind.TEMPORARY;
      boolean fixed =
          switch (mount.kind()) {
            case READ -> mount.rule().layer() == SettingSource.BUILT_IN;
            case WRITE, CACHE_OVERLAY, PRIVATE, TEMPORARY -> false;
            case OWN_FILE -> !path.name().equals("refusals");
            case GENERATED, SOCKET, LINK, HIDE, EMPTY_FILE, EMPTY_DIR -> true;
          };
      if (path.withinAny(bound) || mount.kind() == Mount.Kind.LINK) {
        continue;
      }
      if (mount.kind() == Mount.Kind.TEMPORARY) {
        List<String> options =
            mount.source().isEmpty()
                ? List.of("mode=1777")
                : List.of("mode=1777", "size=" + mount.source());
        mounts.add(mount("tmpfs", "tmpfs", path, options));
      } else if ((inMemory || !fixed) && (!mount.kind().showsHost() || Stat.exists(path))) {
        bound.add(path);
        // The host enforces each mount's flags, but without "ro" gVisor reports a chmod as done.
        boolean writable =
            plan.mounts().stream()
                .anyMatch(inner -> inner.kind().isWritable() && inner.path().within(path));
        List<String> options = List.of("rbind", writable ? "rw" : "ro");
        mounts.add(mount("bind", root.toString() + path, path, options));
      }
    }
    return mounts;
  }

  private static Object mount(String type, String source, FilePath path, List<String> options) {
    return Json.object("type", type, "source", source, "destination", path, "options", options);
  }
}
