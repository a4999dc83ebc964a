package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.User;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Promise 4: no capabilities, no new privileges, and a system call filter. */
class NoPrivilegesTest extends KernelFixture {

  @Test
  void thereAreNoCapabilitiesAndNoNewPrivileges() throws Exception {
    String look = "grep -E '^(Cap|NoNewPrivs|Seccomp:)' /proc/self/status";
    assertThat(unconfined(look).ok())
        .contains("NoNewPrivs:\t0")
        .containsPattern("CapBnd:\t0*[^0\n]");
    assertThat(confined(look).ok().lines())
        .contains("NoNewPrivs:\t1", "Seccomp:\t2")
        .filteredOn(line -> line.startsWith("Cap"))
        .hasSize(5)
        .allMatch(line -> line.endsWith("\t0000000000000000"));
    // Root needs no capability to change the kernel's settings. This only asks.
    String writable = "find /proc/sys/vm /proc/sys/kernel/core_pattern -type f -writable";
    assertThat(unconfined(writable).ok().isEmpty()).isEqualTo(user != User.ROOT);
    assertThat(confined(writable).ok()).isEmpty();
  }

  @Test
  void theFilterAnswersInPlaceOfTheKernel() throws Exception {
    Files.copy(TOOLS.resolve("calls"), path("calls"));
    List<String> control = unconfined("./calls").ok().lines().toList();
    List<String> inside = confined("./calls").ok().lines().toList();
    assertThat(inside).hasSameSizeAs(control).doesNotContainAnyElementsOf(control);
    for (String line : inside) {
      String name = line.substring(0, line.indexOf(' '));
      String expected =
          switch (name) {
            case "clone3", "io_uring" -> "ENOSYS";
            case "vsock", "packet" -> "EAFNOSUPPORT";
            case "netfilter" -> "EPROTONOSUPPORT";
            case "sctp" -> "ESOCKTNOSUPPORT";
            case "foreign-x32", "foreign-i386" -> "SYS";
            default -> "EPERM";
          };
      assertThat(line).isEqualTo(name + " " + expected);
    }
  }

  @Test
  void processOneHasNoRequestThatSkipsConfinement() throws Exception {
    String count = "grep -c skip-confinement " + TOOLS.resolve("lib/berm");
    assertThat(unconfined(count + "/berm-guest").ok()).isEqualTo("1");
    assertThat(unconfined(count + "/berm-init").exits(1).out()).isEqualTo("0\n");
  }
}
