package dev.berm.harness;

import org.junit.jupiter.api.Test;

/** Boots Debian 12's Linux 6.12, and tests what depends on the kernel there. */
@OneUser(value = User.ROOT, always = true)
class NewKernel extends KernelFixture {
  @Test
  void theDefaultAndLandlockBackendsAndTheContainerEngineWork() throws Exception {
    String script =
        """
        uname -r | grep ^6.12.
        modprobe -a fuse tun
        export BERM_TEST_UNPRIVILEGED=1
        """;
    new TestMachine(this, TestMachine.Kernel.LINUX_6_12)
        .withTools("hide-kernel-feature", "random-calls", "registry")
        .runTests(
            script + TestMachine.DELEGATE_CGROUP,
            "promises.ContainerEngineTest#pullsAndContainersGoThroughTheGatewayAndTheLog",
            "promises.ContainerFilesTest#aContainerReachesOnlyTheCommandsFiles",
            "backends.LandlockTest#whatIsTheSandboxsOwnWorksAndTheHostsIsRefused",
            "backends.LandlockTest#theTreeEndsWithItsFirstProcessAndNothingElseDoes",
            "promises.GateBoundaryTest#noAttemptReachesAGuardedFile(java.lang.String)",
            "features.git.FileCallsTest#inTheSandboxsOwnFolders(java.lang.String)",
            "backends.OnDebiansKernel#landlockIsTheKernelsAndEveryLimitIsACgroupOfTheSecondVersion",
            "backends.OnDebiansKernel#theHostIsOutOfReach",
            "backends.OnDebiansKernel#whatRunsOutsideGetsNoContentOfTheSandboxs",
            "backends.OnDebiansKernel#gitPutsTrustedContentInPlace",
            "backends.OnDebiansKernel#aRunIsShownAndUndoneStepByStep",
            "backends.OnDebiansKernel#reviewHoldsChangesUntilTheyAreApplied");
  }
}
