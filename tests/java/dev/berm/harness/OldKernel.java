package dev.berm.harness;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.backends.OnBtrfs;
import dev.berm.backends.OnDebiansKernel;
import dev.berm.backends.QemuConformance;
import dev.berm.core.os.OsText;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Boots Debian 12's kernel with the qemu backend, and runs tests of the default backend on it. */
// Inside, the suite runs as both users.
@OneUser(value = User.ROOT, always = true)
class OldKernel extends KernelFixture {

  @Test
  void theDefaultBackendConforms() throws Exception {
    runInside(OnDebiansKernel.class);
  }

  @Test
  void theJournalUsesReflinks() throws Exception {
    runInside(OnBtrfs.class);
  }

  private void runInside(Class<?> suite) throws Exception {
    QemuConformance.lendGuest(this);
    String classes =
        System.getProperty("surefire.test.class.path", System.getProperty("java.class.path"));
    // One archive, since the machine reads its own disk far more quickly than shared files.
    List<String> tar = new ArrayList<>(List.of("tar", "-cPf", path("files.tar").toString()));
    Stream.of("docs", "tests/fixtures/py", "tests/sh", BERM, TOOLS + "/lib")
        .forEach(name -> tar.add(Path.of(name).toAbsolutePath().toString()));
    tar.addAll(
        OsText.split(classes, ':').stream().filter(entry -> Files.exists(Path.of(entry))).toList());
    asRoot(tar.toArray(String[]::new));
    // The tests' cgroup is handed to the unprivileged user, as systemd would do.
    String script =
        """
        set -e
        /usr/sbin/modprobe loop
        mkdir /var/tmp/root && tar -xf files.tar -C /var/tmp/root 2>/dev/null
        cd /sys/fs/cgroup && mkdir -p user/tests && echo $$ >user/tests/cgroup.procs && chown -R nobody user
        for group in . user; do echo +memory +pids +cpu +io >$group/cgroup.subtree_control; done
        mkdir -p %1$s && mount --bind /var/tmp/root%1$s %1$s && touch /etc/subuid /etc/subgid
        cd /var/tmp/root%2$s && umount /etc/gitconfig
        exec env -i PATH=/usr/bin:/usr/sbin BERM_TEST_PATIENCE=600 BERM_TEST_JDK=%1$s/lib/berm/runtime tests/sh/bin/java -XX:TieredStopAtLevel=1 \\
          -XX:+UseSerialGC --enable-native-access=ALL-UNNAMED -Dberm.tools=%1$s -cp /var/tmp/root%3$s %4$s %5$s
        """
            .formatted(
                TOOLS,
                Path.of("").toAbsolutePath(),
                classes.replace(":", ":/var/tmp/root"),
                OnDebiansKernel.class.getName(),
                suite.getName());
    RunningCommand run = startConfined(script, "--backend", "qemu", "--timeout", "1h");
    run.handle().onExit().get();
    String report = run.finish().ok();
    assertThat(report).containsPattern("passed ([1-9]\\d*) of \\1$");
    System.out.println(suite.getSimpleName() + ": " + report);
  }
}
