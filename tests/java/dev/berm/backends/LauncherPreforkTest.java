package dev.berm.backends;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.Processes;
import dev.berm.harness.RunningCommand;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** The namespaces that the launcher starts while the JVM boots. */
@OneUser
class LauncherPreforkTest extends KernelFixture {
  @Test
  void theCommandRunsInThem() throws Exception {
    assertRunsInThem(startConfined("echo inside; read line"));
  }

  @Test
  void theCommandRunsInThemWithAContainerEngineToo() throws Exception {
    assertRunsInThem(startConfined("echo inside; read line", "--containers"));
  }

  private static void assertRunsInThem(RunningCommand run) throws Exception {
    run.awaitOutput("inside");
    ProcessHandle bubblewrap = ProcessHandle.of(preforked(run).getFirst()).orElseThrow();
    assertThat(bubblewrap.descendants())
        .anyMatch(process -> Processes.runs(process, "dash") || Processes.runs(process, "sh"));
  }

  @Test
  void theyAreGoneBeforeAnotherBackendsCommandStarts() throws Exception {
    write("~/.config/berm/config.toml", "[backend]\nname = 'landlock'\n");
    RunningCommand run = startConfined("echo inside; read line").awaitOutput("inside");
    assertThat(preforked(run)).allMatch(pid -> ProcessHandle.of(pid).isEmpty());
  }

  /** Java gives its children SIGPIPE's default action, and so must the launcher. */
  @Test
  void theCommandIgnoresTheSameSignalsAsWithout() throws Exception {
    String ignored =
        unconfined("trap '' PIPE HUP; " + BERM + " run -- grep SigIgn /proc/self/status").ok();
    assertThat(ignored.strip()).as("only SIGHUP").endsWith("0001");
  }

  /** The process ids of bubblewrap and the mount helper. */
  private static List<Long> preforked(RunningCommand run) throws Exception {
    ProcessHandle jvm = run.handle().children().findFirst().orElseThrow();
    Matcher property =
        Pattern.compile("-Dberm.prefork=(\\d+),\\d+,(\\d+),")
            .matcher(Files.readString(Path.of("/proc/" + jvm.pid() + "/cmdline")));
    assertThat(property.find()).isTrue();
    return List.of(Long.valueOf(property.group(1)), Long.valueOf(property.group(2)));
  }
}
