package dev.berm.backends;

import static java.nio.file.StandardOpenOption.APPEND;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.RunningCommand;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The machine of tests/sh/arm64-machine, emulated. A test's user reaches it as "arm64". */
final class Arm64Machine implements AutoCloseable {
  static final List<String> OPTIONS = List.of("--backend", "ssh", "--target", "arm64");

  private static final Path FILES = KernelFixture.TOOLS.resolve("arm64-machine");

  private final RunningCommand qemu;

  /** The Cortex-A72 runs AArch32 programs too. Two CPUs on one thread give --cpus a choice. */
  Arm64Machine() throws Exception {
    String command =
        """
        exec qemu-system-aarch64 -machine virt -cpu cortex-a72 -accel tcg,thread=single -smp 2 -m 2G \
          -nodefaults -display none -serial stdio -no-reboot \
          -kernel kernel -initrd initrd -append 'quiet panic=-1 mitigations=off' \
          -drive if=none,id=disk,file=disk,format=raw,snapshot=on -device virtio-blk-device,drive=disk \
          -netdev user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:2264-:22 -device virtio-net-device,netdev=net
        """;
    qemu =
        new RunningCommand(
            new ProcessBuilder("sh", "-c", command).directory(FILES.toFile()).start());
    try {
      qemu.awaitOutput("Server listening");
    } catch (Exception | AssertionError e) {
      qemu.close();
      throw e;
    }
  }

  /** Adds to the settings that {@link RemoteAccount#start} has written. */
  static void addToSshConfig(KernelFixture test) throws IOException {
    String key = Files.readString(FILES.resolve("key.pub"));
    Files.writeString(test.path("~/.ssh/known_hosts"), "[127.0.0.1]:2264 " + key, APPEND);
    Files.writeString(
        test.path("~/.ssh/config"),
        """
        Host arm64
          HostName 127.0.0.1
          Port 2264
          User other
          UserKnownHostsFile ${HOME}/.ssh/known_hosts
          KexAlgorithms curve25519-sha256
        """,
        APPEND);
  }

  @Override
  public void close() {
    qemu.close();
  }
}
