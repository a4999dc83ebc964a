package dev.berm.backends;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.Sshd;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Stream;

/** A second user behind a real sshd, whom the test's user reaches as "box". */
record RemoteAccount(Path home) {
  static final int ID = 4242;
  static final String PASSWORD = "made-up";

  /** By: openssl passwd -1 -salt test made-up */
  private static final String HASH = "$1$test$Qu0Hiule3qjxNiTy0PxiU0";

  static RemoteAccount start(KernelFixture test) throws Exception {
    Path home = test.base.resolve("remote");
    test.unconfined("mkdir -p ~/.ssh && ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519").ok();
    Files.createDirectories(home.resolve(".ssh"));
    Files.copy(test.path("~/.ssh/id_ed25519.pub"), home.resolve(".ssh/id_ed25519.pub"));
    Path rootHome = test.base.resolve("root");
    KernelFixture.asRoot("cp", "-R", home.toString(), rootHome.toString());
    KernelFixture.asRoot("chmod", "a+x", test.base.toString());
    KernelFixture.asRoot("chown", "-R", ID + ":" + ID, home.toString());
    String accounts =
        "other:%s:%d:%d::%s:/bin/sh\nroot:x:0:0::%s:/bin/sh"
            .formatted(HASH, ID, ID, home, rootHome);
    String key = Sshd.start(test, accounts, "SetEnv PATH=" + home + "/bin:/usr/bin:/bin");
    test.write("~/.ssh/known_hosts", "[allowed.test]:2222 " + key);
    // The default key exchange takes a tenth of a second.
    test.write(
        "~/.ssh/config",
        """
        Host box
          HostName allowed.test
          Port 2222
          User other
          IdentityFile ${HOME}/.ssh/id_ed25519
          UserKnownHostsFile ${HOME}/.ssh/known_hosts
          KexAlgorithms curve25519-sha256
        """);
    // ssh finds its settings by /etc/passwd, and not by HOME.
    Path ssh =
        test.write(
            test.base + "/ssh/ssh", "#!/bin/sh\nexec /usr/bin/ssh -F ~/.ssh/config \"$@\"\n");
    Files.setPosixFilePermissions(ssh, PosixFilePermissions.fromString("rwxr-xr-x"));
    test.env.put("PATH", ssh.getParent() + ":" + test.env.get("PATH"));
    return new RemoteAccount(home);
  }

  /** Puts a script before the system's programs on the account's PATH. */
  void replace(String program, String script) throws IOException {
    Path file = Files.createDirectories(home.resolve("bin")).resolve(program);
    Files.writeString(file, "#!/bin/sh\n" + script + "\n");
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwxr-xr-x"));
  }

  /** Berm's folder there. */
  Path folder() {
    return home.resolve(".local/state/berm/remote/v1");
  }

  /** berm-guest's processes there, and all that they have started. */
  List<ProcessHandle> processes() {
    return ProcessHandle.allProcesses()
        .filter(process -> process.info().command().orElse("").startsWith(folder() + "/guest-"))
        .flatMap(guest -> Stream.concat(Stream.of(guest), guest.descendants()))
        .toList();
  }
}
