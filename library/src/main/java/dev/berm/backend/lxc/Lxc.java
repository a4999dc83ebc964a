package dev.berm.backend.lxc;

import dev.berm.backend.BackendOption;
import dev.berm.backend.RequiredProgram;
import dev.berm.backend.SandboxSpec;
import dev.berm.backend.bind.BindMounts;
import dev.berm.backend.system.SystemEngine;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.HostProcess;
import dev.berm.os.NoFollowDirs;
import java.io.IOException;
import java.util.List;

/** LXC, with a configuration that Berm writes for the run and that includes no other. */
public final class Lxc implements SystemEngine {
  private static final String ROOT_KEY = "lxc.rootfs.path";
  private static final FilePath APPARMOR = FilePath.of("/sys/module/apparmor/parameters/enabled");

  /** With no console, process 1 gets lxc-start's own standard streams. */
  private static final String CONFIG =
      """
      lxc.rootfs.path = dir:/run/lxc/root
      lxc.mount.fstab = /run/lxc/fstab
      lxc.mount.auto = proc:rw sys:ro
      lxc.mount.entry = tmpfs sys/firmware tmpfs ro,optional
      lxc.net.0.type = empty
      lxc.net.0.flags = up
      lxc.console.path = none
      lxc.pty.max = 1024
      lxc.cgroup.relative = 1
      lxc.no_new_privs = 1
      """;

  /** LXC opens each mount point, which fails with ENXIO on a socket and blocks on a named pipe. */
  private static final String MASK_HOOK =
      """
      lxc.hook.version = 1
      lxc.hook.mount = mount -n --all --fstab /run/lxc/masks --target-prefix "$LXC_ROOTFS_MOUNT"
      """;

  @Override
  public String name() {
    return "lxc";
  }

  @Override
  public List<String> programs() {
    return List.of("lxc-start", "lxc-info");
  }

  @Override
  public String inPackage() {
    return "lxc";
  }

  @Override
  public FilePath runtimeFolder() {
    return FilePath.of("/run/lxc");
  }

  @Override
  public FilePath findContainer(SandboxSpec spec, BackendOption target) throws IOException {
    FilePath info = RequiredProgram.require(spec, "lxc-info", inPackage());
    String answer =
        HostProcess.banner(
            List.of(info.toString(), "--name=" + target.value(), "--config=" + ROOT_KEY), 1 << 16);
    String storage =
        answer
            .lines()
            .filter(line -> line.startsWith(ROOT_KEY + " = "))
            .findFirst()
            .orElseThrow(
                () -> target.fault("lxc-info says \"" + answer.strip() + "\"; see: sudo lxc-ls"))
            .replaceFirst("^" + ROOT_KEY + " = (dir:|btrfs:)?", "");
    if (!storage.startsWith("/") || !Stat.isFolder(ResolvedPath.real(FilePath.of(storage)))) {
      throw target.fault(
          "its files are in %s, which is no folder; copy it with \"lxc-copy -B dir\", or mount that and use --rootfs"
              .formatted(storage));
    }
    return FilePath.of(storage);
  }

  @Override
  public List<String> options(String name, List<BindMounts.Entry> mounts, FilePath files)
      throws IOException {
    // Not as lxc.mount.entry, where a carriage return in a path would begin a new setting.
    StringBuilder fstab = new StringBuilder();
    StringBuilder masks = new StringBuilder();
    for (BindMounts.Entry mount : mounts) {
      if (masksSpecialFile(mount)) {
        masks.append(
            field(mount.source().orElseThrow()) + " " + field(mount.target()) + " none bind,ro\n");
      } else {
        fstab.append(fstabLine(mount));
      }
    }
    // LXC's default profile is often not loaded, and a build without AppArmor rejects the key.
    String profile =
        OsText.ofFile(APPARMOR).startsWith("Y") ? "lxc.apparmor.profile = unconfined\n" : "";
    String config = CONFIG + profile + (masks.isEmpty() ? "" : MASK_HOOK);
    NoFollowDirs.makeFile(files.child("config"), OsText.encode(config));
    NoFollowDirs.makeFile(files.child("fstab"), OsText.encode(fstab.toString()));
    NoFollowDirs.makeFile(files.child("masks"), OsText.encode(masks.toString()));
    return List.of(
        "--foreground", "--name=" + name, "--lxcpath=/run/lxc", "--rcfile=/run/lxc/config");
  }

  private static boolean masksSpecialFile(BindMounts.Entry mount) {
    FilePath target = mount.target();
    return !mount.source().orElse(target).equals(target)
        && (Stat.is(target, Stat.Kind.SOCKET) || Stat.is(target, Stat.Kind.PIPE));
  }

  private static String fstabLine(BindMounts.Entry mount) {
    String target = field(mount.target()).substring(1);
    String common = ",nosuid,nodev,create=" + (mount.isFolder() ? "dir" : "file") + "\n";
    return mount.source().isEmpty()
        ? "tmpfs " + target + " tmpfs " + mount.options() + common
        : field(mount.source().get())
            + " "
            + target
            + " none rbind"
            + (mount.writable() ? "" : ",ro")
            + common;
  }

  /** The escapes of getmntent(3). */
  private static String field(FilePath path) {
    return path.toString()
        .replace("\\", "\\134")
        .replace(" ", "\\040")
        .replace("\t", "\\011")
        .replace("\n", "\\012");
  }
}
