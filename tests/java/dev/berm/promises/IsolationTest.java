package dev.berm.promises;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import dev.berm.harness.User;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Promises 2, 3 and 4: what of the host a command can reach, inherit or regain. */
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

  @Test
  void onlyTheStandardStreamsCross() throws Exception {
    write("~/secret", "made-up");
    String open = "exec 3<~/secret 4<~ 9<~/secret; ";
    assertThat(unconfined(open + "sh -c 'cat <&9'").ok()).isEqualTo("made-up");
    assertThat(unconfined(open + BERM + " run sh -c 'ls /proc/$$/fd; :'").ok())
        .isEqualTo("0\n1\n2");
    assertThat(unconfined(BERM + " run sh -c 'readlink /proc/$$/fd/0' <&- 2>&-").ok())
        .isEqualTo("/dev/null");
    unconfined(BERM + " run true <~").isRefused("a standard stream is a folder");
  }

  @Test
  void aRedirectedFileOpensAgainOnlyAsTheShellOpenedIt() throws Exception {
    write("~/input", "text\n");
    String append =
        " sh -c 'cat /dev/stdin >/dev/stdout; echo more >>/dev/stdin' <~/input >~/output";
    unconfined(BERM + " run" + append).failsWith("Permission denied");
    assertThat(read("~/input")).isEqualTo("text\n").isEqualTo(read("~/output"));
    unconfined(append).ok();
    assertThat(read("~/input")).isEqualTo("text\nmore\n");
  }

  @Test
  void onlyNamedVariablesCross() throws Exception {
    env.putAll(Map.of("TOKEN", "made-up", "NAMED", "yes", "JAVA_TOOL_OPTIONS", "-Xno-such"));
    String look = "env; cat /proc/*/environ /proc/*/cmdline; :";
    assertThat(unconfined("env").ok()).contains("TOKEN=made-up");
    assertThat(
            confined(look, "--env", "NAMED", "--env", "JAVA_TOOL_OPTIONS", "--env", "A=b=c").ok())
        .contains("NAMED=yes", "JAVA_TOOL_OPTIONS=-Xno-such", "A=b=c")
        .doesNotContain("TOKEN=", "BERM_SAVED", "LC_ALL");
  }

  @Test
  void theSandboxsVariablesReachNoHostProgram() throws Exception {
    RunningCommand run =
        startConfined("echo $MARK; cat", "--env", "MARK=inside").awaitOutput("inside");
    List<ProcessHandle> all =
        Stream.concat(Stream.of(run.handle()), run.handle().descendants()).toList();
    List<String> marked = new ArrayList<>();
    for (ProcessHandle process : all) {
      Path proc = Path.of("/proc/" + process.pid());
      if (Files.readString(proc.resolve("environ"), ISO_8859_1).contains("MARK=")) {
        marked.add(Files.readString(proc.resolve("comm")).strip());
      }
    }
    assertThat(all).anyMatch(process -> Processes.runs(process, "bwrap"));
    assertThat(marked).contains("sh").isSubsetOf("sh", "cat");
  }

  @Test
  void aCommandIsNeverReadAsAnOption() throws Exception {
    write("bin/--bind", "#!/bin/sh\nprintf '[%s]' \"$@\"\n");
    write("words", "expanded");
    env.put("PATH", path("bin") + ":" + env.get("PATH"));
    assertThat(berm("run", "--", "--bind", "/", "", "@words", "--help", "--", "*").ok())
        .isEqualTo("[/][][@words][--help][--][*]");
    assertThat(berm("run", "printf", "%s", "--write", "-h").ok()).isEqualTo("--write-h");
  }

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
