package dev.berm.backends;

import dev.berm.harness.KernelFixture;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Berm with its C for macOS, built for Linux, and stand-ins for sandbox-exec and security. All then
 * runs as on a Mac, but for macos/darwin.c and the profile itself.
 */
public final class MacBuild {
  private static final Path PREFIX =
      KernelFixture.TOOLS.resolve("macos-" + ProcessHandle.current().pid());
  public static final String BERM = PREFIX.resolve("bin/berm").toString();

  private static final String BUILD =
      """
      set -e
      umask 022
      mkdir -p "$2/bin" "$2/lib"
      cp -al "$1/lib/berm" "$2/lib"
      make -s -j4 -C native OUT="$2" JAVA_HOME="$3" SYSTEM=macos TARGET= \\
        DARWIN=../tests/macos/linux.c CFLAGS="-D_GNU_SOURCE -Wall -Wextra -Wshadow -Werror \\
          -Dst_mtimespec=st_mtim -Dst_ctimespec=st_ctim -Dst_birthtimespec=st_ctim \\
          -DO_SEARCH=O_PATH -DPOSIX_SPAWN_CLOEXEC_DEFAULT=0" \\
        "$2/berm-init" "$2/libberm.so" "$2/berm"
      mv -f "$2/berm-init" "$2/libberm.so" "$2/lib/berm"
      mv "$2/berm" "$2/bin"
      """;

  private MacBuild() {}

  /** Returns the stand-ins' folder, which holds their records. */
  public static synchronized Path installFor(KernelFixture test) throws Exception {
    if (!Files.exists(Path.of(BERM))) {
      String jdk = System.getProperty("java.home");
      KernelFixture.asRoot(
          "sh", "-c", BUILD, "sh", KernelFixture.TOOLS.toString(), PREFIX.toString(), jdk);
    }
    Path records = test.base.resolve("stand-in");
    test.write(records + "/fault", "");
    Path added = test.makeFolder(test.base.resolve("added"));
    for (String name : List.of("sandbox-exec", "security")) {
      String text = Files.readString(Path.of("tests/fixtures/py", name.replace('-', '_') + ".py"));
      Files.createSymbolicLink(added.resolve(name), test.write(records + "/" + name, text));
    }
    // In the mount namespace of this JVM alone.
    KernelFixture.asRoot(
        "mount", "-t", "overlay", "-o", "lowerdir=" + added + ":/usr/bin", "overlay", "/usr/bin");
    test.closing(() -> KernelFixture.asRoot("umount", "--lazy", "/usr/bin"));
    return records;
  }
}
