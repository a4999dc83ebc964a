package dev.berm.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/**
 * Mounts the C that was built with SANITIZE=1 over the installed files, in this JVM's own mount
 * namespace. Closing fails the test if ASan or UBSan has reported anything.
 */
record Sanitizers(Path built) implements AutoCloseable {
  private static final String EACH_FILE =
      "for file in bin/berm lib/berm/berm-init lib/berm/berm-files lib/berm/berm-fuse"
          + " lib/berm/libberm.so; do ";

  static Sanitizers mount(Path built) throws Exception {
    forEachFile("mount --bind \"$0/${file##*/}\" \"$1/$file\"", built);
    return new Sanitizers(built);
  }

  private static void forEachFile(String command, Path built) throws Exception {
    KernelFixture.asRoot(
        "sh",
        "-ec",
        EACH_FILE + command + "; done",
        built.toString(),
        KernelFixture.TOOLS.toString());
  }

  @Override
  public void close() throws Exception {
    forEachFile("umount --lazy \"$1/$file\"", built);
    Path file = built.resolve("sanitize/reports");
    byte[] content = Files.readAllBytes(file);
    String reports = new String(content, UTF_8).replace("\0", "");
    if (!reports.isEmpty()) {
      // Truncating would give the processes that have it mapped a SIGBUS.
      Files.write(file, new byte[content.length], StandardOpenOption.WRITE);
    }
    assertThat(reports).as("sanitizer reports, from this test or a parallel one").isEmpty();
  }
}
