package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RootFolders;
import dev.berm.harness.TestMachine;
import dev.berm.harness.User;
import java.nio.file.Files;
import org.junit.jupiter.api.Test;

/** The nspawn and lxc backends as Debian installs them, under systemd and with cgroup v2. */
@OneUser(value = User.ROOT, always = true)
class LastingContainers extends KernelFixture {
  /** Each container's own settings give it /srv and the machine's network, and it is running. */
  private static final String MAKE =
      """
      mkdir -p /srv /etc/systemd/nspawn && echo secret >/srv/file
      printf '%s\\n' 'lxc.net.0.type = none' 'lxc.apparmor.profile = unconfined' \\
        'lxc.mount.entry = /srv srv none bind,create=dir' >/etc/lxc/default.conf
      lxc-create -q -n box -t /bin/true
      for root in /var/lib/lxc/box/rootfs /var/lib/machines/box; do
        mkdir -p $root && cp -a "$SHARED/root/." $root && (cd $root && mkdir usr proc sys dev tmp)
        printf '#!/bin/sh\\ncat /srv/file; exec sleep 900\\n' >$root/bin/own && chmod 755 $root/bin/own
      done
      printf '[Files]\\nBind=/srv\\n[Network]\\nPrivate=no\\n' >/etc/systemd/nspawn/box.nspawn
      lxc-start -F -n box -s lxc.console.path=none -- /bin/own >/tmp/lxc </dev/null &
      until [ -s /tmp/lxc ]; do kill -0 $!; sleep 1; done
      SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 systemd-nspawn -q -M box --pipe /bin/own >/tmp/nspawn </dev/null &
      until [ -s /tmp/nspawn ]; do kill -0 $!; sleep 1; done
      cat /tmp/lxc /tmp/nspawn
      """;

  private static final String RUN =
      """
      export HOME=/home/me SUDO_USER=nobody SUDO_UID=65534 SUDO_GID=65534
      mkdir -p ~/project && chown -R 65534:65534 ~ && cd ~/project
      for backend in nspawn lxc; do
        berm run --backend $backend --target box --memory 64M -- sh -c '
          cat /srv/file; ls /sys/class/net; touch made-$0; ls /bin/own; cut -d: -f1 /proc/self/cgroup
          dd if=/dev/zero of=/dev/null bs=200M count=1; echo $?' $backend 2>/tmp/errors || cat /tmp/errors
        grep -o 'reached its memory limit' /tmp/errors
      done
      stat -c %u made-*
      while pgrep -f 'start[.]sh|mount[-]helper' >/dev/null; do sleep 1; done
      find /sys/fs/cgroup -name 'berm-*' ! -name '*.scope' ! -name '*.slice'
      lxc-info -Hsn box; machinectl show --value -p State box
      lxc-stop -kn box; machinectl kill -s KILL box; wait
      """;

  @Test
  void aRunningContainerLendsItsFilesAndNoneOfItsSettings() throws Exception {
    Files.move(RootFolders.busybox(this), path("root"));
    String each = "lo\n/bin/own\n0\n137\nreached its memory limit\n";
    assertThat(
            new TestMachine(this, TestMachine.Kernel.LINUX_6_1).withSystemd().run(MAKE + RUN).ok())
        .isEqualTo("secret\nsecret\n" + each + each + "65534\n65534\nRUNNING\nrunning");
  }
}
