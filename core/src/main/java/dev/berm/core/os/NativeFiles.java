package dev.berm.core.os;

import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

/**
 * Finds berm-init and the native libraries. An installed Berm has them; the library's jar carries
 * them.
 */
public final class NativeFiles {
  private static final String INSTALLED = "berm.home";
  private static final List<String> NAMES =
      System.getProperty("os.name").equals("Linux")
          ? List.of(
              "berm-init", "berm-fuse", "berm-guest", "berm-request", "libberm.so", "libstat.so")
          : List.of("berm-init", "berm-request", "libberm.so");

  private NativeFiles() {}

  public static boolean areInstalled() {
    return System.getProperty(INSTALLED) != null;
  }

  /** Their folder. Those of the jar go into Berm's cache, which no sandbox can see. */
  public static String folder() {
    String installed = System.getProperty(INSTALLED);
    if (installed != null) {
      return installed.startsWith("/") ? installed : new File(installed).getAbsolutePath();
    }
    Path folder = cache();
    try {
      byte[][] contents = new byte[NAMES.size()][];
      for (int i = 0; i < contents.length; i++) {
        contents[i] = carried(NAMES.get(i));
      }
      folder = folder.resolve(Digest.of("SHA-256", contents).substring(0, 32));
      Files.createDirectories(
          folder,
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
      for (int i = 0; i < contents.length; i++) {
        unpack(folder.resolve(NAMES.get(i)), contents[i]);
      }
      return folder.toString();
    } catch (IOException e) {
      throw new BermException(
          "unpack Berm's native helper into " + folder,
          e,
          "set XDG_CACHE_HOME to a folder of your own from which programs may run");
    }
  }

  private static Path cache() {
    String moved = Objects.requireNonNullElse(System.getenv("XDG_CACHE_HOME"), "");
    String home = Objects.requireNonNullElse(System.getenv("HOME"), "");
    return (moved.startsWith("/")
            ? Path.of(moved)
            : Path.of(home.startsWith("/") ? home : System.getProperty("user.home"), ".cache"))
        .resolve("berm/native");
  }

  private static byte[] carried(String name) throws IOException {
    String machine =
        (System.getProperty("os.name") + "-" + System.getProperty("os.arch"))
            .toLowerCase(Locale.ROOT)
            .replace("amd64", "x86_64")
            .replace("mac os x", "macos");
    try (InputStream in = NativeFiles.class.getResourceAsStream(machine + "/" + name)) {
      if (in == null) {
        throw new BermException(
            "this build of Berm has no native helper for "
                + machine
                + "; build it on such a machine");
      }
      return in.readAllBytes();
    }
  }

  private static void unpack(Path file, byte[] content) throws IOException {
    if (!Files.isExecutable(file) || !Arrays.equals(Files.readAllBytes(file), content)) {
      Path draft = Files.createTempFile(requireNonNull(file.getParent()), ".", "");
      try {
        Files.write(draft, content);
        Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("r-x------"));
        Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(draft);
      }
    }
    if (!Files.isExecutable(file)) {
      throw new IOException("that file system lets no program run");
    }
  }
}
