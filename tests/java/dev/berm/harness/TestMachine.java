package dev.berm.harness;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.OsText;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/**
 * The guest of scripts/test-vm, for what a test may not do to the real machine. Each run boots it
 * anew with the qemu backend. The test must run as root.
 *
 * <p>A script runs as root under {@code sh -e}, in a copy of the checkout's docs, tests/sh and
 * tests/fixtures/py. {@code berm} is on its PATH, {@code $TOOLS} is {@link KernelFixture#TOOLS},
 * and {@code $SHARED} is the test's project, which the test can fill before and read afterwards.
 */
public final class TestMachine {
  /** Debian 12's two kernels. */
  public enum Kernel {
    LINUX_6_1(""),
    LINUX_6_12("linux-6.12");

    private final String folder;

    Kernel(String folder) {
      this.folder = folder;
    }
  }

  /** A script that hands its cgroup to the unprivileged user, as systemd would do. */
  public static final String DELEGATE_CGROUP =
      """
      cgroups=/sys/fs/cgroup
      mkdir -p $cgroups/user/tests && echo $$ >$cgroups/user/tests/cgroup.procs && chown -R nobody $cgroups/user
      for group in . user; do echo +memory +pids +cpu +io >$cgroups/$group/cgroup.subtree_control; done
      """;

  private static final Path TOOLS = KernelFixture.TOOLS;
  private static final Path CHECKOUT = Path.of("").toAbsolutePath();

  /** Where the copies are in the guest, each under its own absolute path. */
  private static final String COPIES = "/var/tmp/root";

  private final KernelFixture test;
  private final List<Path> files = new ArrayList<>();
  private boolean systemd;

  public TestMachine(KernelFixture test, Kernel kernel) throws IOException {
    this.test = test;
    lendGuest(test, kernel);
    List.of("docs", "tests/fixtures/py", "tests/sh")
        .forEach(name -> files.add(CHECKOUT.resolve(name)));
    withTools("bin/berm", "lib");
  }

  /** Gives a test's home the guest that scripts/test-vm has prepared. */
  public static void lendGuest(KernelFixture test, Kernel kernel) throws IOException {
    Path guest = TOOLS.resolve("guest");
    Path folder = test.makeFolder(test.path("~/.cache/berm/guest/v1"));
    for (String name : List.of("kernel", "initrd")) {
      Files.createLink(folder.resolve(name), guest.resolve(kernel.folder).resolve(name));
    }
    Files.createLink(folder.resolve("disk"), guest.resolve("disk"));
    // Only its owner can read this one.
    test.own(Files.copy(guest.resolve("packages"), folder.resolve("packages")));
  }

  /** Also copies these entries of the tools folder into the guest. */
  public TestMachine withTools(String... names) {
    List.of(names).forEach(name -> files.add(TOOLS.resolve(name)));
    return this;
  }

  /** Makes the script a service of a real systemd. See tests/sh/under-systemd. */
  public TestMachine withSystemd() {
    systemd = true;
    return this;
  }

  public CommandResult run(String script) throws Exception {
    // One archive, since the machine reads its own disk far more quickly than shared files.
    List<String> tar = new ArrayList<>(List.of("tar", "-cPf", test.path("files.tar").toString()));
    files.forEach(file -> tar.add(file.toString()));
    KernelFixture.asRoot(tar.toArray(String[]::new));
    test.write(
        "script.sh",
        "export TOOLS=%1$s SHARED=%2$s PATH=%1$s/bin:/usr/bin:/usr/sbin LANG=C.UTF-8\n%3$s"
            .formatted(TOOLS, test.project, script));
    String start =
        """
        set -e
        mkdir %1$s && tar -xf files.tar -C %1$s 2>/dev/null && cp script.sh %1$s
        mkdir -p %2$s && mount --bind %1$s%2$s %2$s
        cd %1$s%3$s && umount /etc/gitconfig
        mount -t securityfs securityfs /sys/kernel/security && touch /etc/subuid /etc/subgid
        exec env -i PATH=/usr/bin:/usr/sbin %4$s sh -e %1$s/script.sh
        """
            .formatted(COPIES, TOOLS, CHECKOUT, systemd ? "tests/sh/under-systemd" : "");
    RunningCommand run = test.startConfined(start, "--backend", "qemu", "--timeout", "1h");
    run.handle().onExit().get();
    return run.finish();
  }

  /**
   * Runs a script and then tests, all of which must pass.
   *
   * @param tests classes or methods below dev.berm, as in "backends.OnBtrfs" or "a.Class#method"
   */
  public void runTests(String script, String... tests) throws Exception {
    String path =
        System.getProperty("surefire.test.class.path", System.getProperty("java.class.path"));
    List<Path> classes =
        OsText.split(path, ':').stream().map(Path::of).filter(Files::exists).toList();
    files.addAll(classes);
    String java =
        """
        exec env BERM_TEST_PATIENCE=600 BERM_TEST_JDK=$TOOLS/lib/berm/runtime tests/sh/bin/java \\
          -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote \\
          --enable-native-access=ALL-UNNAMED \\
          -Dberm.tools=$TOOLS -cp %s %s '%s'
        """
            .formatted(
                classes.stream().map(entry -> COPIES + entry).collect(Collectors.joining(":")),
                JUnitMain.class.getName(),
                String.join("' '", tests));
    String report = run(script + "\n" + java).ok();
    assertThat(report).containsPattern("passed ([1-9]\\d*) of \\1$");
    System.out.println(report);
  }
}
