package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.state.Json;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Promise 10: what cannot be had stops the run, and {@code doctor} says the same. */
class MissingProtectionTest extends KernelFixture {
  private void checkStops(String protection, String... words) throws Exception {
    confined("touch ran").isRefused(words);
    assertThat(path("ran")).doesNotExist();
    assertThat(events("exit").getFirst()).containsEntry("status", 125);
    berm("plan").isRefused(words);
    assertThat(berm("doctor").exits(1).out())
        .containsPattern("missing +" + protection)
        .contains(words);
  }

  @Test
  void doctorFindsThisMachineReady() throws Exception {
    CommandResult report = berm("doctor", "--json").exits(0);
    assertThat(report.json()).containsEntry("ready", true);
    assertThat(Json.list(report.json(), "checks"))
        .<Object>map(check -> ((Map<?, ?>) check).get("protection"))
        .contains("landlock", "namespaces", "seccomp", "network", "memory", "pids", "cpus", "io");
  }

  @Test
  void doctorSaysHowToGetTheRedirect() throws Exception {
    without("nftables");
    assertThat(berm("doctor").ok()).containsPattern("limited +network").contains("modprobe");
  }

  @Test
  void withoutLandlock() throws Exception {
    without("landlock");
    checkStops("landlock", "Landlock is not available", "lsm=");
  }

  @Test
  void withoutSeccomp() throws Exception {
    without("seccomp");
    checkStops("seccomp", "apply the seccomp filter");
  }

  @Test
  void withoutUserNamespaces() throws Exception {
    without("user-namespaces");
    checkStops(
        "namespaces",
        "user namespaces are not available",
        "--backend landlock",
        "apparmor=unconfined");
  }

  /** The tests have a mount namespace of their own, so the host keeps its copy. */
  @Test
  void withoutBubblewrapACopyInTheProjectIsNotUsed() throws Exception {
    String program = Path.of(unconfined("command -v bwrap").ok()).toRealPath().toString();
    asRoot("mount", "--bind", write("~/empty", "").toString(), program);
    closing(() -> asRoot("umount", program));
    write("bin/bwrap", "#!/bin/sh\n: >" + path("ran") + "\n");
    env.put("PATH", path("bin") + ":" + env.get("PATH"));
    checkStops("bubblewrap", "bubblewrap (bwrap) is not installed");
  }
}
