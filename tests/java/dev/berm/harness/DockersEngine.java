package dev.berm.harness;

import org.junit.jupiter.api.Test;

/**
 * Starts Debian's dockerd in a machine, under systemd and AppArmor, and tests the docker backend.
 */
@OneUser(value = User.ROOT, always = true)
class DockersEngine extends KernelFixture {
  @Test
  void theDockerBackendConforms() throws Exception {
    // Berm's containers have no network. The socket's group stands in for the group "docker".
    String script =
        """
        echo '{"bridge": "none", "iptables": false}' >/etc/docker/daemon.json
        systemctl start docker && chgrp nogroup /run/docker.sock
        docker import -c 'ENV PATH=/usr/bin' $TOOLS/image.tar %s
        """
            .formatted(Engines.IMAGE);
    new TestMachine(this, TestMachine.Kernel.LINUX_6_12)
        .withSystemd()
        .withTools("image.tar")
        .runTests(script + TestMachine.DELEGATE_CGROUP, "backends.OnDockersEngine");
  }
}
