package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.features.server.HostingContract;
import dev.berm.features.server.ServerFixture;
import dev.berm.harness.TestMachine;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Each start boots a machine, so scripts/test-vm runs this, and scripts/test does not. */
public class QemuConformance extends Conformance {
  @Override
  String backend() {
    return "qemu";
  }

  @BeforeEach
  void lendGuest() throws IOException {
    TestMachine.lendGuest(this, TestMachine.Kernel.LINUX_6_1);
  }

  @Test
  void itHostsSandboxes() throws Exception {
    HostingContract client = ServerFixture.withKey(this, "--backend", "qemu").client();
    String script =
        """
        const box = await Sandbox.create({ requestTimeoutMs: 0 });
        await box.files.write("a", "written");
        return sh(box, "echo $(cat ~/a; echo; pwd; id -u)");
        """;
    assertThat(client.sdk(script)).isEqualTo("written /home/user 0");
  }

  @Test
  void rootInstallsAPackageThatTheNextRunDoesNotHave() throws Exception {
    write(
        "~/hello/DEBIAN/control",
        "Package: hello\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: test\n");
    write("~/hello/usr/bin/hello", "#!/bin/sh\necho installed\n");
    unconfined(
            """
            cd ~ && dpkg-deb -b hello hello.deb && cp hello/DEBIAN/control Packages &&
            printf 'Filename: hello.deb\\nSize: %s\\nSHA256: %s\\n' $(wc -c <hello.deb) $(sha256sum hello.deb | cut -c-64) >>Packages
            """)
        .ok();
    http(exchange -> {
      Path file = home.resolve(exchange.getRequestURI().getPath().replaceAll(".*/", ""));
      exchange.sendResponseHeaders(
          Files.exists(file) ? 200 : 404, Files.exists(file) ? Files.size(file) : -1);
      if (Files.exists(file)) {
        Files.copy(file, exchange.getResponseBody());
      }
    });
    String script =
        """
        rm -f /etc/apt/sources.list.d/* /var/lib/apt/lists/*_*
        echo 'deb [trusted=yes] http://allowed.test/ ./' >/etc/apt/sources.list
        { apt-get update && apt-get install -y hello; } >&2 && id -u && hello
        """;
    assertThat(confined(script, "--allow-host", "allowed.test").ok()).isEqualTo("0\ninstalled");
    // Nor is QEMU's own /proc shared, through which root could write its memory.
    assertThat(confined("ls /.berm/host; ! command -v hello").ok().lines())
        .contains("var")
        .doesNotContain("proc", "dev", "usr");
  }
}
