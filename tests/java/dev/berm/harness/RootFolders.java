package dev.berm.harness;

import java.nio.file.Path;

/** Folders for --rootfs. */
public final class RootFolders {
  /**
   * The system of tests/sh/image, with a merged /usr and an empty /etc. It belongs to whoever runs
   * scripts/test, and all tests share it, so none may change it.
   */
  public static final Path SHARED = KernelFixture.TOOLS.resolve("rootfs");

  private RootFolders() {}

  /**
   * {@link #SHARED} in directories of the test's user. Add files, but change none: they are hard
   * links.
   */
  public static Path linked(KernelFixture test) throws Exception {
    String root = test.base + "/system";
    KernelFixture.asRoot("cp", "-al", SHARED.toString(), root);
    String owner = test.user.id + ":" + test.user.id;
    KernelFixture.asRoot("find", root, "-type", "d", "-exec", "chown", owner, "{}", "+");
    return Path.of(root);
  }

  /** A system that the test's user owns and may change: a static BusyBox, and no C library. */
  public static Path busybox(KernelFixture test) throws Exception {
    Path root = test.makeFolder(test.base.resolve("root"));
    test.unconfined(
            """
            set -e; cd %s; mkdir bin etc; cp /bin/busybox bin
            bin/busybox --list | grep -vx busybox |
              python3 -c 'import os, sys; [os.symlink("/bin/busybox", "bin/" + name.strip()) for name in sys.stdin]'
            """
                .formatted(root))
        .ok();
    return root;
  }
}
