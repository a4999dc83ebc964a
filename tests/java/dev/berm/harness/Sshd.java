package dev.berm.harness;

import java.nio.file.Files;
import java.nio.file.Path;

/** A real sshd at allowed.test:2222, in a mount namespace with its own /etc/passwd. */
public final class Sshd {
  private Sshd() {}

  /**
   * Returns the host's public key. Each account takes the key in its ~/.ssh/id_ed25519.pub.
   *
   * @param accounts lines of /etc/passwd
   * @param settings further lines of sshd_config
   */
  public static String start(KernelFixture test, String accounts, String settings)
      throws Exception {
    Path folder = Files.createDirectory(test.base.resolve("sshd"));
    Files.writeString(folder.resolve("passwd"), "sshd:x:999:999::/:/bin/false\n" + accounts + "\n");
    Files.writeString(
        folder.resolve("config"),
        """
        ListenAddress 11.22.33.44:2222
        HostKey %s/key
        AuthorizedKeysFile .ssh/id_ed25519.pub
        StrictModes no
        PidFile none
        %s
        """
            .formatted(folder, settings));
    String script =
        "ssh-keygen -q -t ed25519 -N '' -f key && mount --bind passwd /etc/passwd && mount -t tmpfs -o mode=755 none /run"
            + " && mkdir /run/sshd && exec /usr/sbin/sshd -D -e -f config 2>&1";
    test.closing(
            new RunningCommand(
                new ProcessBuilder("unshare", "--mount", "sh", "-c", script)
                    .directory(folder.toFile())
                    .start()))
        .awaitOutput("port 2222");
    return Files.readString(folder.resolve("key.pub"));
  }
}
