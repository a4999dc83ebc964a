package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import java.nio.file.Path;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;

/**
 * Berm inside other boundaries, and programs with a sandbox or a device of their own inside Berm.
 */
@OneUser
class NestingTest extends KernelFixture {
  @Test
  void insideBermItRefusesClearly() throws Exception {
    env.put("PATH", TOOLS.resolve("bin") + ":" + env.get("PATH"));
    String inner = BERM + " run --backend landlock -- touch made";
    unconfined(inner + " && rm made").ok();
    confined("berm run true").isRefused("already inside Berm's sandbox");
    confined(BERM + " run true").isRefused("already inside Berm's sandbox");
    confined(BERM + " request --read /usr --reason known").ok();
    confined(inner).isRefused("Berm inside Berm");
    assertThat(path("made")).doesNotExist();
  }

  @Test
  void headlessChromiumTakesAScreenshot() throws Exception {
    write("page.html", "<body style='background: #0f0'>");
    confined("chromium --headless --screenshot=shot.png --window-size=400,300 page.html").ok();
    assertThat(ImageIO.read(path("shot.png").toFile()).getRGB(100, 100)).isEqualTo(0xff00ff00);
  }

  /**
   * The stand-in for a GPU is the device that gives zeros, in a /dev that only this JVM's children
   * see.
   */
  @Test
  void aGpuIsThereOnlyByItsGrant() throws Exception {
    Path devices = makeFolder(base.resolve("dev"));
    asRoot(
        "sh",
        "-c",
        "mount -t tmpfs -o mode=755 none $0 && cp -ax /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/fd $0"
            + " && mkdir $0/pts $0/shm $0/dri && ln -s pts/ptmx $0/ptmx && mount --bind /dev/pts $0/pts && mount --rbind $0 /dev",
        devices.toString());
    closing(() -> asRoot("umount", "-l", "/dev", devices.toString()));
    confined("true", "--gpu").isRefused("--gpu", "no GPU");
    asRoot(
        "sh", "-c", "mknod -m 666 /dev/dri/renderD128 c 1 5 && mknod -m 666 /dev/dri/card0 c 1 5");
    String use = "head -c 3 /dev/dri/renderD128 >read && wc -c <read && ls /dev/dri";
    assertThat(unconfined(use).ok()).isEqualTo("3\ncard0\nrenderD128");
    confined(use).failsWith("No such file");
    assertThat(confined(use, "--gpu").ok()).isEqualTo("3\nrenderD128");
    // The devices are this test's own copies, which belong to root.
    confined("touch /dev/full && chmod 600 /dev/full", "--review").failsWith("chmod: ");
    assertThat(unconfined("stat -c %a /dev/full").ok()).isEqualTo("666");
    confined(use, "--gpu", "--backend", "landlock")
        .isRefused("--gpu", "no use for it", "--backend bubblewrap");
    write("berm.toml", "devices.gpu = true");
    confined(use).isRefused("berm trust");
  }

  @Test
  void aProgramsOwnLandlockHoldsOrIsRefused() throws Exception {
    write(
        "confine.py",
        """
        import ctypes, os
        libc = ctypes.CDLL(None)
        make_file = ctypes.c_uint64(1 << 8)
        rules = libc.syscall(444, ctypes.byref(make_file), 8, 0)
        if rules < 0:
            exit("no Landlock")
        assert libc.prctl(38, 1, 0, 0, 0) == 0 and libc.syscall(446, rules, 0) == 0
        open("made", "w")
        """);
    unconfined("python3 confine.py").failsWith("PermissionError");
    confined("python3 confine.py").failsWith("no Landlock");
    assertThat(path("made")).doesNotExist();
  }
}
