package dev.berm.harness;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/**
 * Boots Debian 12's Linux 6.1 with the qemu backend, and runs tests of the default backend on it.
 */
// Inside, the suite runs as both users.
@OneUser(value = User.ROOT, always = true)
class OldKernel extends KernelFixture {
  @Test
  void theDefaultBackendConformsAndTheJournalUsesReflinks() throws Exception {
    String script =
        """
        uname -r | grep -F 6.1.
        (cd $(mktemp -d) && ! HOME=$(mktemp -d) berm run --containers -- true 2>$SHARED/refusal)
        modprobe -a fuse loop tun
        """;
    new TestMachine(this, TestMachine.Kernel.LINUX_6_1)
        .runTests(
            script + TestMachine.DELEGATE_CGROUP, "backends.OnDebiansKernel", "backends.OnBtrfs");
    assertThat(read("refusal")).contains("modprobe fuse", "modprobe tun");
  }
}
