package dev.berm.harness;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.berm.os.Sha256;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** For tests of held changes. */
public abstract class ReviewFixture extends KernelFixture {
  /**
   * Each entry of a folder with its kind, mode, link text and content. Git's objects are left out.
   */
  public String tree(String top) throws IOException {
    StringBuilder text = new StringBuilder();
    try (Stream<Path> paths = Files.walk(path(top))) {
      for (Path entry : paths.sorted().toList()) {
        String name = path(top).relativize(entry).toString();
        if (!name.contains(".git/objects")) {
          text.append(
              name
                  + " "
                  + Integer.toOctalString(
                      (int) Files.getAttribute(entry, "unix:mode", NOFOLLOW_LINKS))
                  + " ");
          if (Files.isSymbolicLink(entry)) {
            text.append(Files.readSymbolicLink(entry));
          } else if (Files.isRegularFile(entry)) {
            text.append(Sha256.hex(Files.readAllBytes(entry)), 0, 12);
          }
          text.append('\n');
        }
      }
    }
    return text.toString();
  }

  /** Runs a script under review, and returns what Berm said. */
  public String reviewed(String script, String... options) throws Exception {
    return confined(
            script, Stream.concat(Stream.of("--review"), Stream.of(options)).toArray(String[]::new))
        .exits(0)
        .err();
  }

  /** Starts a script under review, and leaves it waiting when it is done. */
  public RunningCommand reviewing(String script) throws Exception {
    return startConfined(script + " && echo ready && { read -r _ || true; }", "--review")
        .awaitOutput("ready");
  }

  /** Puts a folder on a small file system of its own. */
  public void mountSmallDisk(Path point, String size) throws Exception {
    makeFolder(point);
    asRoot(
        "mount",
        "-t",
        "tmpfs",
        "-o",
        "size=" + size + ",mode=755,uid=" + user.id + ",gid=" + user.id,
        "none",
        point.toString());
    closing(() -> asRoot("umount", "-l", point.toString()));
  }
}
