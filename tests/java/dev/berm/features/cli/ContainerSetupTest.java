package dev.berm.features.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.Pasted;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The way to --containers: the remedy, the suggestion, trust, and what the machine must have. */
@OneUser
class ContainerSetupTest extends KernelFixture {
  private static final String NO_ENGINE = "looked for a container engine";

  /** Covers a file of the system's, for this JVM's children alone. */
  private Path cover(String file, String content) throws Exception {
    Path own = write(base + "/system" + file, content);
    String real = Path.of(file).toRealPath().toString();
    asRoot("chmod", "644", own.toString());
    asRoot("mount", "--bind", own.toString(), real);
    closing(() -> asRoot("umount", "-l", real));
    return own;
  }

  @Test
  void oneCommandSuppliesAllThatIsMissing() throws Exception {
    assertThat(berm("doctor", "--backend", "bubblewrap", "--containers").ok())
        .containsPattern("ok +containers +/usr/bin/podman");
    String name = unconfined("id -un").ok();
    String others = "# ours\nalice:100000:65536\n" + name + ":231072:65536\r\nbob:170000:10";
    cover("/etc/subuid", others);
    cover("/etc/subgid", name + ":300000:1000\n");
    cover("/etc/os-release", "ID=linuxmint\nID_LIKE=\"ubuntu debian\"\n");
    Path podman = cover("/usr/bin/podman", "");
    Path newuidmap = cover("/usr/bin/newuidmap", "");
    asRoot("chmod", "600", cover("/dev/fuse", "").toString());
    write("bin/podman", "#!/bin/sh\ntouch " + base + "/ran\n");
    write(base + "/mocks/sudo", "#!/bin/sh\nexec \"$@\"\n");
    write(
        base + "/mocks/apt-get",
        "#!/bin/sh\necho \"$*\"; chmod +x %s %s\n".formatted(podman, newuidmap));
    env.put("PATH", path("bin") + ":" + base + "/mocks:/usr/bin:/bin");

    CommandResult refused = confined("touch made", "--containers");
    refused.isRefused(
        "podman (" + path("bin/podman"),
        "newuidmap",
        "access to /dev/fuse",
        "/etc/subuid (newuidmap ignores line 3",
        "/etc/subgid");
    assertThat(List.of(path("made"), base.resolve("ran"))).noneMatch(Files::exists);
    String command = refused.err().lines().toList().getLast().strip();
    assertThat(berm("doctor", "--backend", "bubblewrap").ok())
        .containsPattern("limited +containers")
        .contains(command);
    berm("doctor", "--backend", "bubblewrap", "--containers").exits(1);
    confined("true").ok();

    assertThat(unconfined(command).ok()).contains("install podman uidmap\n");
    assertThat(read("/etc/subuid")).isEqualTo(others + "\n" + name + ":301000:65536\n");
    berm("doctor", "--backend", "bubblewrap", "--containers").ok();
  }

  @Test
  void initSuggestsTheKeyWhichNeedsTrustAndShowsInThePlan() throws Exception {
    write("node_modules/other/compose.yaml", "");
    write("pom.xml", "<project/>");
    assertThat(berm("init").exits(0).err() + read("berm.toml")).doesNotContain("containers");
    assertThat(berm("plan").ok()).doesNotContain("more of the kernel");

    Files.delete(path("berm.toml"));
    Files.writeString(
        write("tests/requirements-dev.txt", ""), "TestContainers==4\r\n", StandardCharsets.UTF_16);
    assertThat(berm("init").exits(0).err()).contains("tests/requirements-dev.txt needs containers");
    Files.delete(path("berm.toml"));
    write("docker-compose.test.yml", "");
    assertThat(berm("init").exits(0).err()).contains("docker-compose.test.yml needs containers");
    assertThat(berm("plan").ok()).doesNotContain("more of the kernel");

    write("berm.toml", read("berm.toml").replace("# enabled", "enabled"));
    confined("true").isRefused("berm trust");
    assertThat(berm("trust").exits(0).err()).contains("containers.enabled = true");
    assertThat(berm("plan").ok()).containsPattern("containers.enabled = true.*more of the kernel");
    confined("true", "--backend", "landlock").isRefused("landlock", "containers.enabled");

    write("berm.toml", read("berm.toml") + "\n[commands]\ndeny = [\"rm\"]\n");
    berm("trust").exits(0);
    assertThat(confined("true").exits(0).err()).contains("commands.deny does not see");
  }

  @Test
  void aCommandThatTriesDockersSocketIsToldOfTheFlag() throws Exception {
    String connect =
        "python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"/var/run/docker.sock\")'";
    assertThat(confined("ls /run /dev/shm; false").exits(1).err()).doesNotContain("containers");
    CommandResult failed = confined(connect).failsWith("No such file", NO_ENGINE);
    assertThat(Pasted.offeredBy(failed)).contains(" run --containers -- sh -c ");
    assertThat(Pasted.offeredBy(confined(connect, "--trace")))
        .contains(" run --trace --containers -- sh -c ");

    String skips = "test -e /run/docker.sock || echo skipped";
    assertThat(confined(skips).exits(0).err()).contains(NO_ENGINE);
    assertThat(confined(skips)).isEqualTo(new CommandResult(0, "skipped\n", ""));

    berm("up", "box").ok();
    closing(() -> berm("down", "box"));
    for (int again = 0; again < 2; again++) {
      berm("exec", "box", "--", "sh", "-c", connect).failsWith("berm up: --containers");
      assertThat(berm("exec", "box", "--", "false").exits(1).err()).isEmpty();
    }
  }
}
