package dev.berm.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.RunningCommand;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Promise 2: the host's processes, sockets and devices are out of reach. */
class IsolationTest extends KernelFixture {
  private static final String LISTEN =
      """
      import socket, sys
      s = socket.socket(socket.AF_UNIX)
      s.bind(sys.argv[1].replace("@", "\\0"))
      s.listen()
      print("listening", flush=True)
      sys.stdin.read()
      s.setblocking(False)
      try:
          while s.accept(): print("visitor")
      except BlockingIOError: pass
      """;

  private static String connect(Object address) {
    return "python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"%s\")'"
        .formatted(address.toString().replace("@", "\\0"));
  }

  private RunningCommand listen(Object address) throws Exception {
    return start(List.of("/usr/bin/env", "python3", "-c", LISTEN, address.toString()))
        .awaitOutput("listening");
  }

  private void checkOutOfReach(Object address, String error, String... options) throws Exception {
    RunningCommand server = listen(address);
    unconfined(connect(address)).ok();
    confined(connect(address), options).failsWith(error);
    assertThat(server.finish().ok()).isEqualTo("listening\nvisitor");
  }

  @Test
  void hostProcessesAreOutOfSight() throws Exception {
    RunningCommand host = start(List.of("/bin/sh", "-c", "echo up; cat")).awaitOutput("up");
    long pid = host.handle().pid();
    String look = "kill -0 " + pid + "; cat /proc/" + pid + "/cmdline";
    assertThat(unconfined(look).ok()).contains("echo up");
    confined(look).failsWith("No such process", "No such file");
    host.finish().ok();
  }

  @Test
  void theFirstProcessCannotBeInspectedOrEnded() throws Exception {
    confined("readlink -v /proc/$$/fd/0 && readlink -v /proc/1/fd/3")
        .failsWith("Permission denied");
    assertThat(confined("kill -KILL 1; kill -STOP 1; echo alive").ok()).isEqualTo("alive");
  }

  @Test
  void hostSocketsAreOutOfReach() throws Exception {
    checkOutOfReach("@" + base.getFileName(), "Connection refused");
    checkOutOfReach(base.resolve("outside"), "No such file");
    checkOutOfReach(path("in-project"), "Error");
    checkOutOfReach(makeFolder(path("~/data")).resolve("s"), "Error", "--read", "~/data");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aLaterHostSocketIsOutOfReach(boolean byMask) throws Exception {
    if (byMask) {
      without("landlock-9");
    }
    boolean masks = berm("plan", "--json").ok().contains("sockets in grants are masked");
    RunningCommand run =
        startConfined(
                "echo up; read go; "
                    + (masks ? "while [ -S late ]; do sleep 0.02; done; " : "")
                    + connect(path("late")))
            .awaitOutput("up");
    RunningCommand server = listen(path("late"));
    unconfined(connect(path("late"))).ok();
    run.type("\n").finish().failsWith("Error");
    assertThat(server.finish().ok().lines()).hasSize(2);
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 8})
  void olderLandlockMasksSocketsAndSaysWhatItMisses(int abi) throws Exception {
    without("landlock-" + (abi + 1));
    checkOutOfReach(makeFolder(path("a/b")).resolve("s"), "Error");
    checkOutOfReach(makeFolder(path("~/data/c")).resolve("s"), "Error", "--read", "~/data");
    checkOutOfReach("@" + base.getFileName(), "Connection refused");
    assertThat((Integer) events("plan").getFirst().get("landlock_abi")).isBetween(2, abi);
    assertThat(berm("plan").ok()).contains("sockets in grants are masked");
    assertThat(berm("doctor").ok()).containsPattern("limited +landlock");
  }

  @Test
  void socketsMadeInsideWork() throws Exception {
    without("landlock-9"); // where they could be taken for the host's
    write("listen.py", LISTEN);
    for (String address : List.of("own", "/tmp/own", "@own")) {
      String client = "{ until [ -s out ]; do sleep 0.02; done; " + connect(address) + "; }";
      confined("rm -f out; " + client + " | python3 listen.py " + address + " >out").ok();
      assertThat(read("out")).isEqualTo("listening\nvisitor\n");
    }
  }

  @Test
  void onlyHarmlessDevicesAreThere() throws Exception {
    assertThat(confined("find /dev -exec test -b {} -o -c {} \\; ! -type l -print").ok().lines())
        .map(line -> line.substring("/dev/".length()))
        .containsOnly("null", "zero", "full", "random", "urandom", "tty", "pts/ptmx");
    new RunningCommand(
            new ProcessBuilder("mknod", "-m666", path("zero").toString(), "c", "1", "5").start())
        .finish()
        .ok();
    unconfined("head -c1 zero").ok();
    confined("head -c1 zero").failsWith("Permission denied");
  }

  @Test
  void aDeviceThatIsAStreamCannotBeChanged() throws Exception {
    new RunningCommand(
            new ProcessBuilder("mknod", "-m666", path("~/null").toString(), "c", "1", "3").start())
        .finish()
        .ok();
    own(path("~/null"));
    // To the mode that it has already, so that this is harmless whichever node it reaches.
    String change = " sh -c 'cat && chmod 666 /dev/stdin' <~/null";
    unconfined(change).ok();
    Object changed = Files.getAttribute(path("~/null"), "unix:ctime");
    unconfined(BERM + " run" + change).failsWith("changing permissions");
    assertThat(Files.getAttribute(path("~/null"), "unix:ctime")).isEqualTo(changed);
  }
}
