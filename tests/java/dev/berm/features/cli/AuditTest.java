package dev.berm.features.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.CommandResult;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.OneUser;
import dev.berm.harness.RunningCommand;
import dev.berm.state.Json;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The audit log, {@code runs} and {@code log}. */
@OneUser
class AuditTest extends KernelFixture {
  private Path latestLog() throws Exception {
    String run = events("start").getFirst().get("run").toString();
    return path("~/.local/state/berm/runs/" + run + "/audit.jsonl");
  }

  @Test
  void aRunIsRecordedFromStartToExit() throws Exception {
    env.put("PASSED", "made-up-one");
    String id =
        confined("echo $BERM_RUN; exit 3", "--env", "PASSED", "--env", "SET=made-up-two").out();
    List<Map<String, Object>> events = new ArrayList<>();
    for (String line : Files.readAllLines(latestLog())) {
      events.add(Json.readObject(line.getBytes(UTF_8)));
    }
    assertThat(events).map(event -> event.get("kind")).containsExactly("start", "plan", "exit");
    assertThat(events)
        .allSatisfy(e -> assertThat(e).containsEntry("version", 1).containsKey("time"));
    assertThat(events.getFirst())
        .containsEntry("run", id.strip())
        .containsEntry("project", project.toString())
        .containsEntry("command", List.of("sh", "-c", "echo $BERM_RUN; exit 3"));
    assertThat(events.get(1)).containsKeys("files", "network", "limits", "landlock_abi");
    assertThat(events.getLast()).containsEntry("status", 3);
    assertThat(latestLog()).content().contains("PASSED", "SET").doesNotContain("made-up");
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(latestLog())))
        .isEqualTo("rw-------");
  }

  @Test
  void thePlanThatIsPrintedIsTheOneThatIsLogged() throws Exception {
    confined("true", "--memory", "1G", "--allow-host", "allowed.test").ok();
    CommandResult plan = berm("plan", "--json", "--memory", "1G", "--allow-host", "allowed.test");
    assertThat(events("plan").getFirst()).containsAllEntriesOf(plan.json());
    assertThat(berm("plan", "touch", "ran").ok()).containsPattern("write +" + project);
    assertThat(path("ran")).doesNotExist();
    assertThat(berm("runs").ok().lines()).hasSize(1);
  }

  @Test
  void runsListsThisProjectsRunsLatestFirst() throws Exception {
    berm("log").isRefused("no runs yet");
    String first = confined("echo $BERM_RUN").ok();
    RunningCommand live = startConfined("echo up; cat").awaitOutput("up");
    assertThat(berm("runs").ok()).matches("\\S+ +running +sh .*\n" + first + " +exit 0 +sh .*");
    live.finish().ok();
    folder = makeFolder(path("~/other"));
    assertThat(berm("runs", "--json").ok()).isEqualTo("[]");
    assertThat(berm("runs", "--all").ok().lines()).hasSize(2);
    assertThat(berm("log", first).ok()).contains("echo $BERM_RUN", "exit     0");
    berm("log", "2").isRefused("several runs");
    berm("log", "../x").isRefused("no run is named");
  }

  @Test
  void aDamagedLogIsReadAsFarAsItGoes() throws Exception {
    confined("true").ok();
    Path log = latestLog();
    String text = Files.readString(log);
    Files.writeString(log, text + "{\"version\":1,\"kind\":\"network\"}\n{\"version\":1,\"ki");
    CommandResult result = berm("log", "--all");
    assertThat(result.ok()).contains("exit     0");
    assertThat(result.err()).contains("audit.jsonl:5", "damaged");
    Files.writeString(log, text + "{\"version\":2}\n");
    berm("log").isRefused("format version 2", "upgrade");
  }

  @Test
  void aRunThatCannotBeLoggedDoesNotStart() throws Exception {
    write("~/.local/state/berm/runs", "in the way");
    confined("touch ran").isRefused("write the audit log");
    assertThat(path("ran")).doesNotExist();
  }

  @Test
  void aRunEndsWhenItsLogCannotGrow() throws Exception {
    String runs = makeFolder(path("~/.local/state/berm/runs")).toString();
    new RunningCommand(new ProcessBuilder("mount", "-ttmpfs", "-osize=128k", "none", runs).start())
        .finish()
        .ok();
    closing(
        () -> new RunningCommand(new ProcessBuilder("umount", "-l", runs).start()).finish().ok());
    confined("for i in $(seq 2000); do getent hosts h$i.test; done; touch ran")
        .isRefused("write the audit log", "No space left");
    assertThat(path("ran")).doesNotExist();
  }

  @Test
  void theSummaryIsShortAndCanBeSilenced() throws Exception {
    String lookups = "for i in $(seq 12); do getent hosts h$i.test; done; :";
    assertThat(confined(lookups).err().lines())
        .hasSize(9)
        .anyMatch(line -> line.endsWith("allow it with --allow-host h1.test"))
        .anyMatch(line -> line.contains("4 more; see: berm log"));
    assertThat(confined(lookups, "--quiet")).isEqualTo(new CommandResult(0, "", ""));
  }
}
