package dev.berm.backend.nspawn;

import dev.berm.backend.BackendOption;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.bind.BindMounts;
import dev.berm.backend.system.SystemEngine;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.ProcessSettings;
import java.util.ArrayList;
import java.util.List;

/** systemd-nspawn, with no boot, no registration and no .nspawn file. */
public final class Nspawn implements SystemEngine {
  /** Where machinectl looks for an image, in its order. */
  private static final String IMAGES =
      "/etc/machines /run/machines /var/lib/machines /var/lib/container /usr/local/lib/machines /usr/lib/machines";

  private static final String OPTIONS =
      "--quiet --settings=no --register=no --keep-unit --console=pipe --private-network --read-only"
          + " --private-users=no --no-new-privileges=yes --resolv-conf=off --timezone=off --link-journal=no";

  /** berm-guest needs these, and systemd-nspawn's own filter may lack them. */
  private static final String SYSTEM_CALLS =
      "seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self pidfd_getfd";

  @Override
  public String name() {
    return "nspawn";
  }

  @Override
  public List<String> programs() {
    return List.of("systemd-nspawn");
  }

  @Override
  public String inPackage() {
    return "systemd-container";
  }

  @Override
  public FilePath runtimeFolder() {
    return FilePath.of("/run/systemd/nspawn");
  }

  /** For a system with no recent systemd, it would make a cgroup v1 hierarchy on the machine. */
  @Override
  public List<String> variables() {
    return List.of("SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1");
  }

  @Override
  public FilePath findContainer(SandboxSpec spec, BackendOption target) {
    for (String images : OsText.split(IMAGES, ' ')) {
      FilePath folder = FilePath.of(images).child(target.value());
      FilePath disk = FilePath.of(folder + ".raw");
      if (Stat.isFolder(ResolvedPath.real(folder))) {
        return folder;
      } else if (Stat.exists(disk)) {
        throw target.fault(
            "%s is a disk image; mount it with \"systemd-dissect --mount --read-only\", and name that folder with --rootfs"
                .formatted(disk));
      }
    }
    throw target.fault("there is no such container; see: machinectl list-images");
  }

  @Override
  public List<String> options(String name, List<BindMounts.Entry> mounts, FilePath files) {
    List<String> options = new ArrayList<>(OsText.split(OPTIONS, ' '));
    options.add("--machine=" + name);
    options.add("--directory=" + runtimeFolder().child("root"));
    options.add("--system-call-filter=" + SYSTEM_CALLS);
    options.add("--rlimit=NOFILE=" + ProcessSettings.descriptorLimit()); // its own is 1024:4096
    for (BindMounts.Entry mount : mounts) {
      String target = field(mount.target());
      String bind = mount.writable() ? "--bind=" : "--bind-ro=";
      options.add(
          mount.source().isEmpty()
              ? "--tmpfs=" + target + ":" + mount.options()
              : bind + field(mount.source().get()) + ":" + target);
    }
    return options;
  }

  private static String field(FilePath path) {
    return path.toString().replace("\\", "\\\\").replace(":", "\\:");
  }
}
